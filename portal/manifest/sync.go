package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// LeftAlone is the warning that [Sync] has not applied an object.
const LeftAlone toolset.WarningKind = "left-alone"

// Sync is [Apply] for manifests that a server applies at every start, when nobody
// reviews a plan. It leaves alone each object that anyone else has changed, renamed
// or deleted since Sync last applied it, and each that cannot be applied for that
// reason, with a [LeftAlone] warning. An object follows its manifest again once
// Sync finds the two equal, as after an Apply.
//
// A tenant's manifests are applied in order, in one transaction, so pass all of them
// in one call. There is a result for each. An error is a [*SyncError], and leaves
// the tenants that came before applied.
//
// The actor must be an admin, under a name that nobody else has: of an object that
// Sync meets for the first time, the history says who changed it last.
func Sync(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, manifests ...Manifest) ([]*Result, error) {
	results := make([]*Result, len(manifests))
	for first, m := range manifests {
		if results[first] != nil {
			continue
		}
		s := &syncer{gw: gw, actor: actor, tenant: m.Tenant, left: map[subject]string{}}
		var indexes []int
		for i, other := range manifests {
			if other.Tenant == m.Tenant {
				indexes, s.manifests = append(indexes, i), append(s.manifests, other)
			}
		}
		done, err := s.sync(ctx)
		if err != nil {
			return nil, &SyncError{Index: indexes[s.at], Err: err}
		}
		for i, result := range done {
			results[indexes[i]] = result
		}
	}
	return results, nil
}

// A SyncError is the error of [Sync]. It says which manifest failed, and wraps what [Apply] would have
// returned for it.
type SyncError struct {
	// Index is the manifest's place among them.
	Index int
	Err   error
}

func (e *SyncError) Error() string { return fmt.Sprintf("manifest %d: %v", e.Index+1, e.Err) }
func (e *SyncError) Unwrap() error { return e.Err }

// A syncer syncs the manifests of one tenant.
type syncer struct {
	gw        *mcpgov.Gateway
	actor     access.Actor
	tenant    string
	manifests []Manifest
	// prepared has a run for each manifest, of which every attempt takes a copy.
	prepared   []*run
	statements []statement
	// left says why each object that is left alone is.
	left map[subject]string
	// at is the index of the manifest at hand.
	at int
}

// errAgain rolls back an attempt that has found more to leave alone.
var errAgain = errors.New("another attempt is needed")

// sync makes attempts until one finds nothing more to leave alone. Only saving an
// object tells whether it equals its manifest, and what else can then be saved.
func (s *syncer) sync(ctx context.Context) (results []*Result, err error) {
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	for {
		var refused map[subject]error
		known := s.left
		err := s.scope().Apply(ctx, access.Admin, func(tx *txn.Tx) (err error) {
			s.left = maps.Clone(known) // What a disturbed attempt has found may not hold.
			results, refused, err = s.attempt(ctx, tx)
			return err
		})
		if err == nil {
			s.warn(results)
			for i, r := range s.prepared {
				results[i].Warnings = append(results[i].Warnings, r.secretWarnings(ctx, results[i].Changes)...)
			}
			return results, nil
		}
		if !errors.Is(err, errAgain) && !s.holdBack(ctx, refused) {
			return nil, err
		}
	}
}

func (s *syncer) scope() txn.Scope { return txn.Of(s.gw.Admin(s.actor, s.tenant)) }

// prepare makes references follow what has been renamed, and imports the sources.
func (s *syncer) prepare(ctx context.Context) error {
	if err := s.actor.Require(access.Admin, s.tenant); err != nil {
		return err
	}
	for s.at = range s.manifests {
		r := newRun(s.gw, s.actor, s.manifests[s.at])
		if r.validate(); len(r.problems) > 0 {
			r.problems = nil
			return r.prepare(ctx) // That adds the faults of the sources.
		}
		s.statements = append(s.statements, r.statements()...)
	}
	s.at = 0
	statuses, err := txn.Read(ctx, s.scope(), access.Admin, func(tx *txn.Tx) (map[subject]syncStatus, error) {
		return (&statusReader{tx: tx}).statuses(ctx, s.statements)
	})
	if err != nil {
		return err
	}
	var followed []Manifest
	for _, m := range s.manifests {
		r := newRun(s.gw, s.actor, m)
		for _, section := range r.sections() {
			if err := section.follow(func(to subject) string { return cmp.Or(statuses[to].current, to.name) }); err != nil {
				return err
			}
		}
		followed = append(followed, r.Manifest)
	}
	routes := routesOf(followed, statuses)
	for s.at = range followed {
		m := followed[s.at]
		for i, v := range m.Mappings {
			if v.Source == nil || v.Source.Target == "" {
				continue
			}
			// A server is not asked for a mapping that is gone, or through what is.
			own := subject{toolset.KindMapping, v.Name}
			if statuses[own].gone() {
				m.Mappings[i].Source = nil
			} else if statuses[subject{toolset.KindTarget, v.Source.Target}].change == deleted || statuses[subject{toolset.KindAuthProfile, v.Source.Auth}].change == deleted {
				m.Mappings[i].Source, s.left[own] = nil, "someone else has deleted the target or the auth profile of its source"
			}
		}
		r := newRun(s.gw, s.actor, m)
		r.routes = routes
		if err := r.prepare(ctx); err != nil {
			return err
		}
		s.prepared = append(s.prepared, r)
	}
	return nil
}

// routesOf returns the targets and auth profiles that will be as stated, the last
// statement first. No credential goes to a URL that someone has moved a target from.
func routesOf(manifests []Manifest, statuses map[subject]syncStatus) (routes Manifest) {
	for _, m := range slices.Backward(manifests) {
		routes.Targets, routes.AuthProfiles = append(routes.Targets, m.Targets...), append(routes.AuthProfiles, m.AuthProfiles...)
	}
	routes.Targets = slices.DeleteFunc(routes.Targets, func(t Target) bool { return statuses[subject{toolset.KindTarget, t.Name}].change != untouched })
	routes.AuthProfiles = slices.DeleteFunc(routes.AuthProfiles, func(p AuthProfile) bool {
		return statuses[subject{toolset.KindAuthProfile, p.Name}].change != untouched
	})
	return routes
}

// warn tells each manifest's result which of its objects are left alone.
func (s *syncer) warn(results []*Result) {
	for i, r := range s.prepared {
		for _, st := range r.statements() {
			if why := s.left[st.subject]; why != "" {
				results[i].Warnings = append(results[i].Warnings, Warning{Kind: LeftAlone, Message: fmt.Sprintf(
					"The %s %q is left alone, because %s. It follows the manifest again once the two are equal: "+
						"put the change into the manifest, or undo it with an apply.", txn.Kind(st.kind), st.name, why)})
			}
		}
	}
}
