package web_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/internal/web"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const newKeyPage = helpdeskPage + "/keys/new"

func TestEveryFormRefusesOldValuesAndEveryOneThatPostsHasAToken(t *testing.T) {
	tag := regexp.MustCompile(`<form [^>]*>\s*(\{\{if not \.Same\}\})?(\{\{template "once"\}\})?`)
	var posting int
	for _, file := range must(filepath.Glob("templates/*.html")) {
		for _, form := range tag.FindAllString(string(must(os.ReadFile(file))), -1) {
			assert.Contains(t, form, `autocomplete="off"`, file)
			if strings.Contains(form, `method="post"`) && !strings.Contains(form, "data-sign-out") {
				posting++
				assert.Contains(t, form, `{{template "once"}}`, file)
			}
		}
	}
	assert.Greater(t, posting, 15)
}

// A watchedStore lets a test come between the Portal and its writes.
type watchedStore struct {
	*memory.Store
	// beforeUpdate runs before each change, and beforeSwap before each write of what the Portal keeps of a submit.
	beforeUpdate, beforeSwap atomic.Pointer[func() error]
}

func watchedFixture(t *testing.T) (*fixture, *watchedStore) {
	st := &watchedStore{Store: memory.New()}
	return newFixture(t, func(o *mcpgov.Options) { o.Store = st }), st
}

// passing returns a hook that does something, and lets the write go on.
func passing(do func()) *func() error {
	hook := func() error { do(); return nil } //nolint:unparam // Other hooks fail.
	return &hook
}

func (s *watchedStore) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	if hook := s.beforeUpdate.Load(); hook != nil {
		if err := (*hook)(); err != nil {
			return 0, err
		}
	}
	return s.Store.Update(ctx, tenant, fn)
}

func (s *watchedStore) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	if hook := s.beforeSwap.Load(); hook != nil && strings.HasPrefix(key, "note/submit/") {
		if err := (*hook)(); err != nil {
			return 0, err
		}
	}
	return s.Store.Swap(ctx, tenant, key, old, value, expires)
}

func (s *watchedStore) submits(t *testing.T) []store.Entry {
	return must(s.Scan(t.Context(), "acme", "note/submit/", store.Page{}))
}

// replica returns another Portal on the same store, for the admin. arrived is called for each request.
func (f *fixture) replica(patience time.Duration, arrived func()) http.Handler {
	return web.NewWithPatience(web.Options{Gateway: f.gateway, Logger: f.logger, Actor: func(*http.Request) (access.Actor, error) {
		arrived()
		return admin.actor(), nil
	}}, patience)
}

func postTo(ctx context.Context, t *testing.T, h http.Handler, path string, form url.Values) reply {
	r, w := httptest.NewRequestWithContext(ctx, http.MethodPost, "/"+path, strings.NewReader(form.Encode())), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	h.ServeHTTP(w, r)
	return reply{t: t, status: w.Code, header: w.Header(), body: w.Body.String()}
}

func (f *fixture) keyCount() int {
	keys, _, err := f.admin("acme").Keys("helpdesk").List(f.t.Context(), store.Page{})
	require.NoError(f.t, err)
	return len(keys)
}

func (r reply) secret() string {
	r.t.Helper()
	found := regexp.MustCompile(`id="secret"[^>]*>([^<]+)<`).FindStringSubmatch(r.want(http.StatusOK).body)
	require.NotNil(r.t, found, r.content())
	return found[1]
}

// action returns where the page's last form posts to.
func (r reply) action() string {
	all := regexp.MustCompile(`<form [^>]*action="(?:\./)?([^"]*)"`).FindAllStringSubmatch(r.body, -1)
	return strings.ReplaceAll(all[len(all)-1][1], "&amp;", "&")
}

func TestADoubleClickMakesOneKeyAndShowsItsSecretOnAnyReplica(t *testing.T) {
	f, st := watchedFixture(t)
	form := f.get(admin, newKeyPage).filledIn("name", "production")
	first, abort := context.WithCancel(t.Context())
	saving, clicked, firstDone := make(chan struct{}), make(chan struct{}), make(chan reply)
	st.beforeUpdate.Store(passing(func() {
		st.beforeUpdate.Store(nil)
		abort() // as a browser does at the second click
		close(saving)
		<-clicked
	}))
	go func() { firstDone <- postTo(first, t, f.replica(time.Hour, func() {}), newKeyPage, form) }()
	<-saving

	postTo(t.Context(), t, f.replica(0, func() {}), newKeyPage, form).want(http.StatusConflict, "no answer yet", "Ask again", form.Get("once"))
	secret := postTo(t.Context(), t, f.replica(time.Hour, func() { close(clicked) }), newKeyPage, form).secret()
	assert.Equal(t, secret, (<-firstDone).secret())
	assert.Equal(t, secret, f.post(admin, newKeyPage, form).lacks("submitted before").secret(), "a reload")
	assert.Equal(t, 1, f.keyCount())
	_, err := f.gateway.Authenticate(t.Context(), "acme", secret)
	require.NoError(t, err)

	kept := st.submits(t)
	require.Len(t, kept, 2)
	for _, e := range kept {
		assert.False(t, bytes.Contains(e.Value, []byte("Content")) || strings.Contains(e.Key, form.Get("once")), "the store can read %s", e.Key)
		if time.Until(e.Expires) <= time.Minute { // The page is the one that goes soon.
			require.NoError(t, st.Delete(t.Context(), "acme", e.Key, e.Version))
		}
	}
	late := f.post(admin, newKeyPage, form).want(http.StatusConflict, "submitted already").lacks(secret)
	assert.Equal(t, 1, f.keyCount())

	assert.NotEqual(t, secret, f.post(admin, late.action(), late.filledIn()).secret(), "once more, on purpose")
	assert.NotEqual(t, secret, f.post(operator, newKeyPage, form).secret(), "another actor")
	form.Set("name", "staging")
	assert.NotEqual(t, secret, f.post(admin, newKeyPage, form).secret(), "other content")
}

func TestTheSameFormOfAnotherActorOrForAnotherObjectIsAnotherSubmit(t *testing.T) {
	f := newFixture(t)
	must(f.admin("acme").Clients().Put(t.Context(), clientapp.Client{Name: "spare"}))
	form := f.get(admin, newKeyPage).filledIn("name", "production")
	first := f.post(admin, newKeyPage, form).secret()
	assert.NotEqual(t, first, f.post(admin, "clients/acme/spare/keys/new", form).secret())
	f.post(viewer, newKeyPage, form).want(http.StatusForbidden).lacks(first)
}

func TestASecondSubmitGetsTheFirstAnswerUnlessThatIsNoLongerTrue(t *testing.T) {
	for name, st := range map[string]store.Store{"with a state": memory.New(), "without": struct{ store.Store }{memory.New()}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, func(o *mcpgov.Options) { o.Store, o.Audit, o.Cipher, o.ConnectURL = st, memory.New(), nil, "" })
			form := f.get(admin, "targets/acme/crm").filledIn("name", "sales", "label", "Mine")
			first := f.post(admin, "targets/acme/crm", form).want(http.StatusSeeOther)
			again := f.post(admin, "targets/acme/crm", form).want(http.StatusSeeOther)
			assert.Equal(t, first.location, again.location)
			f.get(admin, again.location).want(http.StatusOK, "Saved.")

			f.changeAs(operator, "targets/acme/sales", "label", "Theirs").want(http.StatusSeeOther)
			f.get(admin, f.post(admin, "targets/acme/crm", form).location).want(http.StatusOK, "submitted before", "Theirs").lacks("Saved.")
		})
	}
}

func TestTheSameUploadIsOneSubmitAndAnotherFileIsAnother(t *testing.T) {
	f := newFixture(t)
	form := f.get(admin, "mappings/new").filledIn("name", "erp")
	for range 2 {
		f.upload(admin, "mappings/new", form, map[string]string{"erp.yaml": crmDescription}).want(http.StatusSeeOther)
	}
	f.upload(admin, "mappings/new", form, map[string]string{"erp.yaml": crmDescription + "\n"}).want(http.StatusConflict, "already exists")
}

func TestASubmitThatWasCutShortIsNeverDoneTwice(t *testing.T) {
	f, st := watchedFixture(t)
	lost := new(func() error { return errors.New("the connection is lost") })

	form := f.get(admin, newKeyPage).filledIn()
	st.beforeUpdate.Store(passing(func() { st.beforeSwap.Store(lost) })) // The key is made, and no answer kept.
	f.post(admin, newKeyPage, form).want(http.StatusOK)
	st.beforeUpdate.Store(nil)
	f.post(admin, newKeyPage, f.get(admin, newKeyPage).filledIn("name", "unclaimed")).want(http.StatusServiceUnavailable, "unclaimed", "Submit again")
	st.beforeSwap.Store(nil)
	postTo(t.Context(), t, f.replica(0, func() {}), newKeyPage, form).want(http.StatusConflict, "not known whether")

	form = f.get(admin, newKeyPage).filledIn()
	st.beforeUpdate.Store(lost)
	f.post(admin, newKeyPage, form).want(http.StatusServiceUnavailable)
	st.beforeUpdate.Store(nil)
	f.post(admin, newKeyPage, form).want(http.StatusConflict, "cut short", "Submit it once more")
	assert.Equal(t, 1, f.keyCount())
}

func TestASubmitWhoseAnswerIsTooLargeToKeepIsNotDoneTwice(t *testing.T) {
	f := newFixture(t)
	var calls atomic.Int32
	h := web.NewWithPage(web.Options{Gateway: f.gateway, Logger: f.logger, Actor: func(*http.Request) (access.Actor, error) { return admin.actor(), nil }},
		"POST /large", func() string { calls.Add(1); return strings.Repeat("x", 1<<20+1) })
	form := url.Values{"once": {"token"}}
	postTo(t.Context(), t, h, "large", form).want(http.StatusOK)
	postTo(t.Context(), t, h, "large", form).want(http.StatusConflict, "submitted already")
	assert.EqualValues(t, 1, calls.Load())
}

func TestARefusalKeepsNothingAndACheckWritesNothing(t *testing.T) {
	f, st := watchedFixture(t)
	form := f.get(admin, "policies/new").filledIn("name", "agents")
	f.post(admin, "policies/new", form).want(http.StatusConflict, "already exists")
	assert.Empty(t, st.submits(t))
	require.NoError(t, f.admin("acme").Policies().Delete(t.Context(), "agents", 0))
	f.post(admin, "policies/new", form).want(http.StatusSeeOther)

	st.beforeSwap.Store(new(func() error { return errors.New("nothing is to be written") }))
	editor := f.edit(admin, supportEditor).do("open crm getCustomer").do("check")
	editor.want(http.StatusOK)
	editor.do("save").want(http.StatusServiceUnavailable)
}

func TestANoticeIsShownOnce(t *testing.T) {
	f := newFixture(t)
	to := f.change("targets/acme/crm", "label", "Edited").location
	fetched := f.request(admin, http.MethodGet, to, nil)
	fetched.Header.Set("X-Requested-With", "fetch")
	f.do(fetched).want(http.StatusOK)
	f.get(admin, "targets?done=deleted").lacks("Deleted.", "Saved.")
	f.get(admin, to).want(http.StatusOK, "Saved.")
	f.get(admin, to).want(http.StatusOK).lacks("Saved.")
}

func TestOnlyAFewFormsOfStrangersAreReadAtOnce(t *testing.T) {
	h := web.New(web.Options{Actor: func(*http.Request) (access.Actor, error) { return access.Actor{}, mcpgov.ErrUnauthenticated }})
	form := url.Values{"once": {"token"}, "title": {"Mine"}}
	var slow sync.WaitGroup
	var senders []*io.PipeWriter
	for range 8 {
		body, sender := io.Pipe()
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/clients/new", body)
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		slow.Go(func() { h.ServeHTTP(httptest.NewRecorder(), r) })
		must(io.WriteString(sender, form.Encode())) // This returns once it is being read.
		senders = append(senders, sender)
	}
	postTo(t.Context(), t, h, "clients/new", form).want(http.StatusUnauthorized, "reload this page").lacks("Mine")
	for _, sender := range senders {
		require.NoError(t, sender.Close())
	}
	slow.Wait()
	postTo(t.Context(), t, h, "clients/new", form).want(http.StatusUnauthorized, "Submit again", "Mine")
}

func TestAFormOutlivesItsSessionAndItsSecretIsNotHandedBack(t *testing.T) {
	f := newFixture(t)
	form := f.get(admin, helpdeskPage+"/edit").filledIn("prompt", "Be brief.\r\n"+markup)
	held := f.post(nobody, helpdeskPage+"/edit", form).want(http.StatusUnauthorized, "Sign in, in a new tab", "Submit again", "Be brief.")
	held = f.post(nobody, held.action(), held.filledIn()).want(http.StatusUnauthorized)
	f.post(admin, held.action(), held.filledIn()).want(http.StatusSeeOther)
	assert.Equal(t, "Be brief.\n"+markup, must(f.admin("acme").Clients().Get(t.Context(), "helpdesk")).Prompt)

	held = f.post(nobody, "secrets/new?tenant=acme", f.get(admin, "secrets/new").filledIn("name", "erp-token", "value", "quince"))
	held.want(http.StatusUnauthorized, "erp-token", "enter it again").lacks("quince")
	f.post(admin, held.action(), held.filledIn("value", "quince")).want(http.StatusSeeOther)

	f.upload(nobody, "mappings/new", form, map[string]string{"a.yaml": crmDescription}).want(http.StatusUnauthorized, "reload this page").lacks("Submit again")
	form.Set("prompt", strings.Repeat("x", 1<<20))
	f.post(nobody, helpdeskPage+"/edit", form).want(http.StatusUnauthorized, "reload this page").lacks("xxx")

	foreign := f.request(admin, http.MethodPost, helpdeskPage+"/delete", strings.NewReader("once=1&version=5"))
	foreign.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Sec-Fetch-Site": {"cross-site"}}
	f.do(foreign).want(http.StatusForbidden).lacks("<form")
}
