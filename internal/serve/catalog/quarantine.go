package catalog

import (
	"cmp"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// compileCoverage returns the coverage of the snapshot's quarantines, or nil if it has none.
func (s *Snapshot) compileCoverage() *toolrows.Coverage {
	if len(s.quarantines) == 0 {
		return nil
	}
	records := make([]toolrows.Record, 0, len(s.quarantines))
	for _, r := range s.quarantines {
		records = append(records, *r)
	}
	slices.SortFunc(records, func(a, b toolrows.Record) int { return cmp.Compare(a.ID, b.ID) })
	return toolrows.NewCoverage(records, func(id string) []mapping.Listing {
		if m := s.mappings[id]; m != nil {
			return m.Value.Published
		}
		return nil
	})
}

// An offlineVerdict is what one coverage says of a tool, or of any in a run.
type offlineVerdict struct {
	coverage *toolrows.Coverage
	offline  bool
}

// offline reports whether the quarantines are known to stop every call of a tool.
func (s *Snapshot) offline(t *Tool) bool {
	return s.covers(&t.offline, func() bool { return s.coverage.Offline(*t.row) })
}

// covers returns what offline says under the snapshot's quarantines, if it has any, and keeps that in known.
func (s *Snapshot) covers(known *atomic.Pointer[offlineVerdict], offline func() bool) bool {
	if s.coverage == nil {
		return false
	}
	v := known.Load()
	if v == nil || v.coverage != s.coverage {
		v = &offlineVerdict{s.coverage, offline()}
		known.Store(v)
	}
	return v.offline
}

// Catches returns the host of a tool's request, and the quarantined operations that
// the request reaches if that host and theirs are one server. Aliases are from [View.Aliases].
func (v *View) Catches(t *Tool, req *http.Request, aliases ...string) (host string, catches []toolrows.CaughtOperation) {
	if v.snapshot.coverage == nil {
		return "", nil
	}
	for _, reading := range operation.Readings(t.compiled.Route.Source.Methods(req), req.URL, operation.Parse(t.row.Value.Operation).Name) {
		host, catches = reading.Host, append(catches, v.snapshot.coverage.Catches(*t.row, reading)...)
		for _, reading.Name = range aliases {
			catches = append(catches, v.snapshot.coverage.Catches(*t.row, reading)...)
		}
	}
	return host, catches
}
