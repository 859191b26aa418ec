package fieldmap

import "unicode/utf8"

// Ends are a set of names, blurred to their first and last letters in any case.
// Most members of a document have no rule, and this shows it without a search:
// two sets that have no bit in common have no name in common.
type ends uint64

func endsOf[T string | []byte](name T) ends {
	if len(name) == 0 {
		return 1
	}
	first, last := name[0], name[len(name)-1]
	if first|last >= utf8.RuneSelf {
		return ^ends(0) // Its other case may be any letter, even an ASCII one.
	}
	return 1 << ((11*(first|0x20) + (last | 0x20)) % 64)
}

// endsOfFields covers both names of each field.
func endsOfFields(fields []*Field) (all ends) {
	for _, f := range fields {
		all |= endsOf(f.Source) | endsOf(f.Exposed)
	}
	return all
}
