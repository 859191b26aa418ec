package publish

import "slices"

// onceDescribed returns the paths of an endpoint's rules that a description has had. Should the
// present one leave their place open, they have gone, and hold as widely as they did.
func (u *update) onceDescribed(key string) []string {
	known := slices.Concat(u.stored[key].Gone.Fields, u.given[key].Gone.Fields)
	f, ok := u.bestPredecessor(key)
	if !ok || u.now == u.before && lists(u.previous.Publication, f.key) {
		return known
	}
	stored := paths(u.stored[key])
	if before := u.before.Endpoint(f.key); before != nil && len(stored) > 0 {
		_, mismatch, _ := u.before.shapes.Resolve(*before, u.earlier[f.key], nil) // With broken rules, none is unchecked.
		stored = slices.DeleteFunc(stored, func(path string) bool { return slices.Contains(mismatch.Unchecked, path) })
	}
	return append(known, stored...)
}
