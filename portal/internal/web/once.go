package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
	"github.com/mcpgov/mcpgov/internal/source/delay"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

// tokenField is the input of the template "once".
const tokenField = "once"

const (
	// workLimit bounds the work of a submit, which goes on when its browser has left.
	workLimit = 5 * time.Minute
	// defaultPatience is how long a second submit waits for the first, and pollPause how often it looks.
	defaultPatience, pollPause = 30 * time.Second, 100 * time.Millisecond
	// A submit is remembered for a day. The page that answered it may show a secret, and is kept for a minute.
	submitLifetime, pageLifetime = 24 * time.Hour, time.Minute
	// maxKeptPage bounds that page. Of a larger one it is only remembered that it was given.
	maxKeptPage = 1 << 20
)

// A submission is what replicas know of one submit of a form.
type submission struct {
	At    time.Time
	Stage stage
	// Redirect is the answer, unless that was a page.
	Redirect *redirection
	// Revision is the tenant's when the work was done, or zero if that is not known.
	Revision store.Revision
}

type stage string

const (
	underWay stage = "under way"
	answered stage = "answered"
	// A submit that has failed may yet have been carried out, as when the answer to a commit is lost.
	failed stage = "failed"
)

// openNotes returns where the replicas keep values between requests. The store sees only a digest of
// each key, and the value encrypted under the key.
func (s *site) openNotes() *mailbox.Mailbox {
	state, ok := s.store().(store.State)
	if !ok {
		state = &sweptMemory{Store: memory.New()}
	}
	return mailbox.New(state, nil)
}

func (s *site) store() store.Store { return txn.Of(s.Gateway.Admin(access.Actor{}, "")).Store }

// A sweptMemory frees expired entries as it is written to, since no gateway does that for it.
type sweptMemory struct{ *memory.Store }

func (m *sweptMemory) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	_, _ = m.Sweep(ctx) // It fails only with ctx, as the write then does.
	return m.Store.Swap(ctx, tenant, key, old, value, expires)
}

func (v *visit) token() string { return v.r.PostForm.Get(tokenField) }

// savesDraft and savesRules tell a save from the submits that only draw their form again.
func (v *visit) savesDraft() bool {
	return slices.ContainsFunc(v.r.PostForm["do"], func(action string) bool { return strings.HasPrefix(action, "save") })
}

func (v *visit) savesRules() bool { return !v.r.Form.Has("opening") && v.field("add") == "" }

// once calls work, which answers the request, unless the actor has submitted the same form
// with the same content before. Then it gives that submit's answer, and waits for it if need be.
func (v *visit) once(work func()) error {
	key, err := v.submissionKey()
	if err != nil {
		return err
	}
	deadline := time.Now().Add(v.patience)
	for waited := false; ; waited = true {
		switch first, err := v.claim(key); {
		case err != nil:
			return err
		case first == nil:
			v.carryOut(key, work)
			return nil
		case first.Stage == answered:
			return v.answerAgain(key, first, waited)
		case first.Stage == failed || time.Since(first.At) > workLimit:
			return unknownOutcome(first.At, false)
		case time.Now().After(deadline):
			return unknownOutcome(first.At, true)
		}
		if err := delay.For(v.ctx(), pollPause); err != nil {
			return err
		}
	}
}

// submissionKey digests who submits what, and where. The form's token makes it a secret.
func (v *visit) submissionKey() (string, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q %s", v.actor.Tenant, v.actor.Name, v.r.URL.RequestURI(), v.r.PostForm.Encode())
	if parts := v.r.MultipartForm; parts != nil {
		for _, name := range slices.Sorted(maps.Keys(parts.File)) {
			for _, header := range parts.File[name] {
				content, err := readAll(header.Open())
				if err != nil {
					return "", err
				}
				fmt.Fprintf(digest, " %q %x", header.Header.Get("Content-Disposition"), sha256.Sum256(content))
			}
		}
	}
	return fmt.Sprintf("submit/%x", digest.Sum(nil)), nil
}

func pageKey(key string) string { return key + "/page" }

var errClaimed = errors.New("an earlier submit has the claim")

// claim returns the earlier submit under a key. If there is none, this one has taken its place.
func (v *visit) claim(key string) (first *submission, err error) {
	// A browser that leaves must not cut the write short, which would leave a claim without a worker.
	ctx, cancel := v.detached()
	defer cancel()
	err = v.notes().Update(ctx, v.actor.Tenant, key, time.Now().Add(submitLifetime), func(old []byte) ([]byte, error) {
		if old != nil {
			return nil, cmp.Or(json.Unmarshal(old, &first), errClaimed)
		}
		return json.Marshal(submission{At: time.Now(), Stage: underWay})
	})
	if errors.Is(err, errClaimed) {
		return first, nil
	}
	return nil, err
}

func (v *visit) detached() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(v.ctx()), workLimit)
}

// carryOut does the work of a claim to its end, although a double click cancels the first request.
func (v *visit) carryOut(key string, work func()) {
	ctx, cancel := v.detached()
	defer cancel()
	v.r = v.r.WithContext(ctx)
	s := submission{At: time.Now(), Stage: failed}
	defer func() { // After a panic too.
		if err := v.settle(key, s); err != nil {
			v.Logger.ErrorContext(ctx, "mcpgov: the answer to a form could not be kept for a second submit", "route", v.r.Pattern, "error", err)
		}
	}()
	work()
	if v.shown == nil || v.shown.Status < http.StatusInternalServerError {
		s.Stage, s.Redirect = answered, v.redirected
	}
}

// settle keeps the answer that was given. A refusal or a plan has changed nothing, so it frees the claim.
func (v *visit) settle(key string, s submission) error {
	ctx, cancel := v.detached()
	defer cancel()
	keep := func(key string, value any, expires time.Time) error {
		return v.notes().Update(ctx, v.actor.Tenant, key, expires, func([]byte) ([]byte, error) { return json.Marshal(value) })
	}
	var pageErr error
	if shown := v.shown; shown != nil && s.Stage == answered {
		if shown.Status >= http.StatusBadRequest || v.asked {
			return keep(key, nil, time.Unix(1, 0))
		}
		if len(shown.Content) <= maxKeptPage {
			pageErr = keep(pageKey(key), shown, time.Now().Add(pageLifetime))
		}
	}
	s.Revision = v.revision(ctx)
	return errors.Join(pageErr, keep(key, s, time.Now().Add(submitLifetime)))
}

// revision returns that of the request's tenant, or zero.
func (v *visit) revision(ctx context.Context) store.Revision {
	revision, _ := v.store().Revision(ctx, v.tenant())
	return revision
}

// answerAgain repeats the answer to the first submit. Its notice is repeated only if it is still true.
func (v *visit) answerAgain(key string, first *submission, waited bool) error {
	current := waited || first.Revision != 0 && first.Revision == v.revision(v.ctx())
	if r := first.Redirect; r != nil {
		if !current {
			r.Notice = repeated
		}
		return v.done(r.To, r.Notice)
	}
	kept, err := v.notes().Read(v.ctx(), v.actor.Tenant, pageKey(key))
	if err != nil {
		return err
	}
	var shown screen
	if json.Unmarshal(kept, &shown) != nil {
		return submittedBefore(first.At)
	}
	if !current {
		shown.Notice = repeatedPage
	}
	return v.show(shown)
}
