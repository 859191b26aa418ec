package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/store"
)

const (
	// lossPrefix is that of a [Server.Key] in the state, for its loss.
	lossPrefix = "upstream-lost/"
	// lossLife is how long a loss is remembered.
	lossLife = 7 * 24 * time.Hour
)

// A loss is what remains of a session that ends after a tool was called in it, until a model has been told.
type loss struct {
	trail
	// Read reports that a reader has been told.
	Read bool `json:"read,omitempty"`
}

// A trail lets a session be found by the calls that would have gone to it, had their key not changed.
type trail struct {
	// Via has the [source.Owner.Via] of each tool that was called in it.
	Via []string `json:"via,omitempty"`
	// Heirs are the keys that have taken its place for some of those, and have been given its loss.
	Heirs []string `json:"heirs,omitempty"`
}

func (t *trail) add(via string) {
	if !slices.Contains(t.Via, via) {
		t.Via = append(t.Via, via)
	}
}

// leadsTo reports whether a call may count on the state of another key's session, and does not know better yet.
func (t trail) leadsTo(call Server, key string) bool {
	return key != call.Key && len(t.Via) > 0 && !slices.Contains(t.Heirs, call.Key) &&
		(slices.Contains(t.Via, call.Owner.Via) || sameRoute(key, call.Key))
}

func lossOf(entry store.Entry) (l loss) {
	_ = json.Unmarshal(entry.Value, &l) // It is a loss whatever it holds.
	return l
}

func (s shared) saveLoss(ctx context.Context, tenant, key string, old store.Version, l loss) error {
	value, _ := json.Marshal(l) // Nothing in it can fail.
	_, err := s.State.Swap(ctx, tenant, lossPrefix+key, old, value, time.Now().Add(lossLife))
	return err
}

func (s shared) leaveLoss(ctx context.Context, tenant, key string, t trail) error {
	return stateFailure(sealed.Overwrite(ctx, s.State, tenant, lossPrefix+key, func(old store.Version) error {
		return s.saveLoss(ctx, tenant, key, old, loss{trail: t})
	}))
}

// checkForLoss returns [errLost] if the audience must be told that the record's session, or the
// one about to start, lacks the state of earlier calls. It asks nothing once a tool's call has been there.
func (s shared) checkForLoss(ctx context.Context, call Server, r record, who audience) error {
	if r.key == "" || who > reader || r.Called && (who == reader || slices.Contains(r.Via, call.Owner.Via)) {
		return nil
	}
	if who == model || r.version == 0 {
		if lost, err := s.inherit(ctx, call); err != nil || !lost {
			return err
		}
	}
	return s.tellOfLoss(ctx, r, who)
}

// inherit leaves a loss under a call's key if such calls used to have another, as before a change
// of the target, the auth profile, the account or the capabilities. The other session stays, since
// some calls may still lead there. It reports whether the key has a loss, for whatever reason.
func (s shared) inherit(ctx context.Context, call Server) (lost bool, _ error) {
	tenant, connection := call.Owner.Tenant, connectionOf(call.Key)
	sessions, err := s.scan(ctx, tenant, connection) // First, since one that ends leaves its loss before it goes.
	if err != nil {
		return false, stateFailure(err)
	}
	losses, err := s.entries(ctx, tenant, lossPrefix+connection)
	if err != nil {
		return false, stateFailure(err)
	}
	keyOf := func(e store.Entry) string { return strings.TrimPrefix(e.Key, lossPrefix) }
	lost = slices.ContainsFunc(losses, func(e store.Entry) bool { return keyOf(e) == call.Key })
	sessions = slices.DeleteFunc(sessions, func(r record) bool { return !r.leadsTo(call, r.key) })
	losses = slices.DeleteFunc(losses, func(e store.Entry) bool { return !lossOf(e).leadsTo(call, keyOf(e)) })
	if len(sessions)+len(losses) == 0 {
		return lost, nil
	}
	if err := s.leaveLoss(ctx, tenant, call.Key, trail{Via: []string{call.Owner.Via}}); err != nil {
		return false, err
	}
	// Failing any of these writes, the model is told again.
	for _, r := range sessions {
		_ = s.update(ctx, r, func(r *record) { r.Heirs = append(r.Heirs, call.Key) })
	}
	for _, e := range losses {
		l := lossOf(e)
		l.Heirs = append(l.Heirs, call.Key)
		_ = s.saveLoss(ctx, tenant, keyOf(e), e.Version, l)
	}
	return true, nil
}

// tellOfLoss returns [errLost] if the record's key has a loss that is news to the audience.
func (s shared) tellOfLoss(ctx context.Context, r record, who audience) error {
	if who > reader {
		return nil
	}
	entry, err := s.State.Load(ctx, r.tenant, lossPrefix+r.key)
	switch l := lossOf(entry); {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return stateFailure(err)
	case who == model: // Failing either write, it is told again.
		_ = s.State.Delete(ctx, r.tenant, lossPrefix+r.key, entry.Version)
	case !l.Read:
		l.Read = true
		_ = s.saveLoss(ctx, r.tenant, r.key, entry.Version, l)
	default:
		return nil
	}
	return errLost
}
