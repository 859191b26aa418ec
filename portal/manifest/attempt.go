package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset"
)

// attempt applies all that is not known to be left alone, and returns errAgain if
// that has changed what someone else has edited.
func (s *syncer) attempt(ctx context.Context, admin *toolset.Admin) (results []*Result, refused map[subject]error, err error) {
	tx := txn.Of(admin).Joined()
	statuses, err := (&statusReader{tx: tx}).statuses(s.statements)
	if err != nil {
		return nil, nil, err
	}
	for object, st := range statuses {
		if st.gone() {
			s.left[object] = st.String()
		}
	}
	results, refused, failure := s.apply(ctx, admin, s.left)
	if failure != nil && len(refused) == 0 {
		return nil, nil, failure
	}
	known, after := len(s.left), &statusReader{tx: tx}
	for object, st := range statuses {
		if st.change != edited || s.left[object] != "" {
			continue
		}
		equal, err := s.equal(ctx, admin, after, object, st)
		if err != nil {
			return nil, nil, err
		}
		if !equal || refused[object] != nil {
			s.left[object] = st.String()
		}
	}
	switch {
	case len(s.left) > known:
		return nil, nil, errAgain
	case failure != nil:
		return nil, refused, failure
	}
	return results, nil, s.remember(after, statuses)
}

// apply runs each manifest in admin's transaction, without the objects in skip.
func (s *syncer) apply(ctx context.Context, admin *toolset.Admin, skip map[subject]string) (results []*Result, refused map[subject]error, err error) {
	for s.at = range s.prepared {
		r := *s.prepared[s.at]
		r.admin, r.skip, r.refused, r.result.Warnings = admin, skip, map[subject]error{}, slices.Clone(r.result.Warnings)
		if err := r.transact(ctx, Options{}); err != nil {
			return nil, r.refused, err
		}
		results = append(results, &r.result)
	}
	return results, nil, nil
}

// equal reports whether an edited object, now saved as stated, was like that already.
func (s *syncer) equal(ctx context.Context, admin *toolset.Admin, after *statusReader, object subject, before syncStatus) (bool, error) {
	stored, _, err := after.stored(object)
	switch {
	case err != nil || stored != before.stored:
		return false, err
	case object.kind == toolset.KindClient:
		client, err := admin.Clients().Get(ctx, object.name)
		return statesClient(s.manifests, client), err
	case object.kind == toolset.KindToolset:
		t, err := admin.Toolsets().Get(ctx, object.name)
		return statesToolset(s.manifests, t), err
	}
	return true, nil
}

// holdBack also leaves alone the objects that were refused only because others are,
// and reports whether all of them were. A fault of the manifests themselves stays one.
func (s *syncer) holdBack(ctx context.Context, refused map[subject]error) bool {
	if len(refused) == 0 || len(s.left) == 0 {
		return false
	}
	var anyway map[subject]error
	at := s.at
	err := s.gw.Admin(s.actor, s.tenant).Atomically(ctx, func(admin *toolset.Admin) (err error) {
		_, anyway, err = s.apply(ctx, admin, nil)
		return cmp.Or(err, errPlanned)
	})
	if s.at = at; !errors.Is(err, errPlanned) && len(anyway) == 0 {
		return false
	}
	for object, err := range refused {
		if anyway[object] != nil {
			return false
		}
		s.left[object] = fmt.Sprintf("it does not fit what someone else has changed (%v)", err)
	}
	return true
}

// remember notes what has been applied. Of what is left alone, it notes what the
// history has told, which so is read only once.
func (s *syncer) remember(after *statusReader, before map[subject]syncStatus) error {
	notes := map[subject]*txn.Applied{}
	for _, st := range s.statements {
		former := subject{st.kind, st.renamedFrom}
		stored, _, err := after.stored(st.subject)
		if err != nil {
			return err
		}
		if was := before[st.subject]; s.left[st.subject] != "" {
			notes[subject{st.kind, was.found}] = was.applied
		} else if notes[st.subject] = nil; stored.ID != "" { // A later manifest may have renamed it.
			notes[st.subject] = &stored
		}
		if _, isStated := before[former]; isStated || st.renamedFrom == "" {
			continue
		}
		if old, err := after.tx.Applied(txn.Kind(st.kind), former.name); err != nil {
			return err
		} else if old != nil && old.ID == stored.ID && s.left[st.subject] == "" {
			notes[former] = nil
		}
	}
	for object, note := range notes {
		if err := after.tx.SetApplied(txn.Kind(object.kind), object.name, note); err != nil {
			return err
		}
	}
	return nil
}
