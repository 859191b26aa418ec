package soap

import "slices"

// SourceNames returns the local names of the elements and attributes whose members
// have other names, as when an attribute has the name of an element beside it.
func (a xmlTypes) SourceNames() map[string][]string {
	types, _ := a.types() // Nothing is served with damaged ones.
	members := map[string][]string{}
	add := func(name Name, member string) {
		if local := name.split().Local; local != member {
			members[member] = append(members[member], local)
		}
	}
	for _, t := range types {
		for _, attribute := range t.Attributes {
			add(attribute.Name, attribute.Member)
		}
		for e := range t.Content.elements() {
			add(e.Name, e.Member)
		}
	}
	for _, endpoint := range a.endpoints {
		if endpoint.SOAP == nil {
			continue
		}
		if _, layout, err := a.load(endpoint.SOAP); err == nil { // Otherwise it is not served.
			for _, block := range slices.Concat(layout.ResponseHeaders, layout.Faults) {
				add(block.Name, block.Member)
			}
		}
	}
	return members
}
