package fieldmap

import "unicode/utf8"

// A nameFilter is a Bloom filter of names, by their first and last letters in any case.
// Most members of a document have no rule, and this shows it without a search:
// two filters that have no bit in common have no name in common.
type nameFilter uint64

func filterOf[T string | []byte](name T) nameFilter {
	if len(name) == 0 {
		return 1
	}
	first, last := name[0], name[len(name)-1]
	if first|last >= utf8.RuneSelf {
		return ^nameFilter(0) // Its other case may be any letter, even an ASCII one.
	}
	return 1 << ((11*(first|0x20) + (last | 0x20)) % 64)
}

// filterOfFields covers both names of each field.
func filterOfFields(fields []*Field) (all nameFilter) {
	for _, f := range fields {
		all |= filterOf(f.Source) | filterOf(f.Exposed)
	}
	return all
}
