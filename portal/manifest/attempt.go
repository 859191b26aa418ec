package manifest

import (
	"context"
	"fmt"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// attempt applies all that is not known to be left alone, and returns errAgain if
// that has changed what someone else has edited.
func (s *syncer) attempt(ctx context.Context, tx *txn.Tx) (results []*Result, refused map[subject]error, err error) {
	statuses, err := (&statusReader{tx: tx}).statuses(ctx, s.statements)
	if err != nil {
		return nil, nil, err
	}
	for object, st := range statuses {
		if st.gone() {
			s.left[object] = st.String()
		}
	}
	runs, refused, failure := s.write(ctx, tx, s.left)
	if failure != nil && len(refused) == 0 {
		return nil, nil, failure
	}
	known, after := len(s.left), &statusReader{tx: tx}
	for object, st := range statuses {
		if st.change != edited || s.left[object] != "" {
			continue
		}
		equal, err := s.equal(after, object, st)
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
	for i, r := range runs {
		left := tx
		if s.at = i; i+1 < len(runs) {
			left = runs[i+1].before
		}
		if err := r.report(ctx, left); err != nil {
			return nil, nil, err
		}
		results = append(results, new(r.result))
	}
	return results, nil, s.remember(after, statuses)
}

// write makes the writes of each manifest, without the objects in skip.
func (s *syncer) write(ctx context.Context, tx *txn.Tx, skip map[subject]string) (runs []*run, refused map[subject]error, err error) {
	for s.at = range s.prepared {
		r := s.prepared[s.at].in(tx)
		r.skip = skip
		if err := r.write(ctx, Options{}); err != nil {
			return nil, r.refused, err
		}
		runs = append(runs, r)
	}
	return runs, nil, nil
}

// equal reports whether an edited object, now saved as stated, was like that already.
func (s *syncer) equal(after *statusReader, object subject, before syncStatus) (bool, error) {
	admin := s.gw.Admin(s.actor, s.tenant)
	stored, _, err := after.stored(object)
	switch {
	case err != nil || stored != before.stored:
		return false, err
	case object.kind == toolset.KindClient:
		client, err := withoutWarnings(admin.Clients()).Read(after.tx, object.name)
		return statesClient(s.manifests, client), err
	case object.kind == toolset.KindToolset:
		t, err := withoutWarnings(admin.Toolsets()).Read(after.tx, object.name)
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
	err := s.scope().Plan(ctx, access.Admin, func(tx *txn.Tx) (err error) {
		_, anyway, err = s.write(ctx, tx, nil)
		return err
	})
	if s.at = at; err != nil && len(anyway) == 0 {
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
