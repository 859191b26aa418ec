// Package sets makes sets of slices.
package sets

// Of returns a map in which each of the items is true.
func Of[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
