package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/store"
)

const (
	// sessionPrefix is that of a [Server.Key] in the state, for its session.
	sessionPrefix = "upstream/"
	// touchInterval is how often a session's use is noted.
	touchInterval = 5 * time.Minute
	// scanSize is how many entries are read at once.
	scanSize = 256
)

// shared keeps sessions in the state.
type shared struct{ source.KeeperOptions }

// A record is a stored session. Only its terms are encrypted, so that any replica can tell when to end it.
type record struct {
	Owner source.Owner `json:"owner"`
	// Name tells the session from the key's earlier ones.
	Name  string    `json:"name"`
	Began time.Time `json:"began"`
	Used  time.Time `json:"used"`
	// Called reports that a tool may have left state in it.
	Called    bool   `json:"called,omitempty"`
	Terms     []byte `json:"terms"`
	Encrypted bool   `json:"encrypted,omitempty"`
	trail

	tenant, key string
	// version is zero if there is no session.
	version store.Version
}

// noteUse notes a request, which may leave state if it is a tool's call.
func (r *record) noteUse(call Server, who audience) {
	if who == model {
		r.Called = true
		r.add(call.Owner.Via)
	}
}

// terms are what it takes to send in a session.
type terms struct {
	agreement
	Cookies map[string]string `json:"cookies,omitempty"`
}

func stateFailure(err error) error {
	if err == nil || errors.Is(err, store.ErrConflict) {
		return err
	}
	e := source.Failed("the gateway could not look after its session with the service", err, true)
	e.Unsent = true
	return e
}

func (s shared) load(ctx context.Context, tenant, key string) (record, error) {
	if key == "" {
		return record{}, nil
	}
	entry, err := s.State.Load(ctx, tenant, sessionPrefix+key)
	if entry.Key = sessionPrefix + key; errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return recordOf(tenant, entry), stateFailure(err)
}

// scan returns the sessions whose keys have a prefix.
func (s shared) scan(ctx context.Context, tenant, prefix string) (records []record, _ error) {
	entries, err := s.entries(ctx, tenant, sessionPrefix+prefix)
	for _, entry := range entries {
		records = append(records, recordOf(tenant, entry))
	}
	return records, err
}

func (s shared) entries(ctx context.Context, tenant, prefix string) (all []store.Entry, _ error) {
	for page := (store.Page{Limit: scanSize}); ; page.After = all[len(all)-1].Key {
		entries, err := s.State.Scan(ctx, tenant, prefix, page)
		if all = append(all, entries...); err != nil || len(entries) < scanSize {
			return all, err
		}
	}
}

// recordOf reads what it can. A record with no terms is a session that is lost.
func recordOf(tenant string, entry store.Entry) record {
	r := record{tenant: tenant, key: entry.Key[len(sessionPrefix):], version: entry.Version}
	_ = json.Unmarshal(entry.Value, &r)
	return r
}

// save writes a record over its version, as used now.
func (s shared) save(ctx context.Context, r record) (record, error) {
	r.Used = time.Now()
	value, err := json.Marshal(r)
	if err == nil {
		r.version, err = s.State.Swap(ctx, r.tenant, sessionPrefix+r.key, r.version, value, r.Used.Add(lossLife))
	}
	return r, stateFailure(err)
}

// update saves a change to a record, unless its session has ended.
func (s shared) update(ctx context.Context, r record, change func(*record)) (err error) {
	for name := r.Name; err == nil && r.Name == name; r, err = s.load(ctx, r.tenant, r.key) {
		change(&r)
		if _, err := s.save(ctx, r); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return err
}

func (s shared) seal(ctx context.Context, r *record, t terms) (err error) {
	if r.Terms, err = json.Marshal(t); err == nil && s.Cipher != nil {
		r.Terms, err = sealed.Seal(ctx, s.Cipher, r.tenant, sessionPrefix+r.key, r.Terms)
	}
	r.Encrypted = s.Cipher != nil
	return stateFailure(err)
}

// open returns the session of a record.
func (s shared) open(ctx context.Context, r record) (_ *session, err error) {
	var t terms
	if r.Encrypted {
		r.Terms, err = sealed.Open(ctx, s.Cipher, r.tenant, sessionPrefix+r.key, r.Terms)
	}
	if err == nil {
		err = json.Unmarshal(r.Terms, &t)
	}
	opened := &session{agreement: t.agreement, name: r.Name, cookies: cookies{pairs: t.Cookies}}
	opened.stored.Store(int64(r.version))
	return opened, err
}

// create returns [store.ErrConflict] if the key has a session already.
func (s shared) create(ctx context.Context, r record, started *session) (record, error) {
	cookies, _ := started.cookies.export()
	if err := s.seal(ctx, &r, terms{started.agreement, cookies}); err != nil {
		return r, err
	}
	r, err := s.save(ctx, r)
	started.stored.Store(int64(r.version))
	return r, err
}

// resume is open for a request. A session that cannot be read, as after a change of key, is
// lost: the error is then [errLost], or [store.ErrConflict] for a request that may start another.
func (s shared) resume(ctx context.Context, r record, who audience) (*session, error) {
	opened, err := s.open(ctx, r)
	if err == nil || ctx.Err() != nil {
		return opened, stateFailure(err)
	}
	if err := s.retire(ctx, r); err != nil {
		return nil, err
	}
	return nil, cmp.Or(s.tellOfLoss(ctx, r, who), store.ErrConflict)
}

// use brings a session and its record up to date with each other, before a request.
func (s shared) use(ctx context.Context, c conn, r record, who audience) error {
	if c.stored.Swap(int64(r.version)) != int64(r.version) {
		if latest, err := s.open(ctx, r); err == nil {
			c.cookies.adopt(latest.cookies.pairs)
		}
	}
	if who == model && !slices.Contains(r.Via, c.Owner.Via) || time.Since(r.Used) > touchInterval {
		return s.update(ctx, r, func(r *record) { r.noteUse(c.Server, who) })
	}
	return nil
}

// shareCookies stores the cookies that a request has changed. Failing that, other replicas use the old ones.
func (s shared) shareCookies(ctx context.Context, c conn) {
	cookies, changed := c.cookies.export()
	if !changed || c.name == "" {
		return
	}
	withTimeout(context.WithoutCancel(ctx), func(ctx context.Context) {
		latest, err := s.load(ctx, c.Owner.Tenant, c.Key)
		if err == nil && latest.Name == c.name && s.seal(ctx, &latest, terms{c.agreement, cookies}) == nil {
			_ = s.update(ctx, latest, func(r *record) { r.Terms, r.Encrypted = latest.Terms, latest.Encrypted })
		}
	})
}

// retire takes a session out of the state, and leaves its loss there first. It returns
// [store.ErrConflict] if the record has changed.
func (s shared) retire(ctx context.Context, r record) error {
	if r.Called {
		if err := s.leaveLoss(ctx, r.tenant, r.key, r.trail); err != nil {
			return err
		}
	}
	return stateFailure(s.State.Delete(ctx, r.tenant, sessionPrefix+r.key, r.version))
}

// withdraw is retire for whatever record has the session of c now, as called or not.
func (s shared) withdraw(ctx context.Context, c conn, called func(record) bool) (r record, err error) {
	for {
		if r, err = s.load(ctx, c.Owner.Tenant, c.Key); err != nil || r.Name != c.name {
			return r, err
		}
		r.Called = called(r)
		if err = s.retire(ctx, r); !errors.Is(err, store.ErrConflict) {
			return r, err
		}
	}
}

// forget follows a server's refusal of a session, and reports whether the audience must be
// told of a loss. If the state fails, the next request is refused in the same way.
func (s shared) forget(ctx context.Context, c conn, who audience) bool {
	if c.name == "" {
		return false
	}
	withTimeout(context.WithoutCancel(ctx), func(ctx context.Context) {
		// A call that was the first in its session has lost nothing. Any other request may have lasted past one.
		r, err := s.withdraw(ctx, c, func(r record) bool { return c.called || r.Called && who != model })
		if err == nil && c.called {
			_ = s.tellOfLoss(ctx, r, who)
		}
	})
	return c.called && who <= reader
}
