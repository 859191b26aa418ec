package manifest

import (
	"fmt"
	"maps"
	"reflect"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// joinByTenant makes one manifest of each tenant's, in the order in which the tenants first appear.
func joinByTenant(parts []Manifest) (joined []Manifest, _ error) {
	at := map[string]int{}
	for _, part := range parts {
		if _, known := at[part.Tenant]; !known {
			at[part.Tenant] = len(joined)
			joined = append(joined, Manifest{Tenant: part.Tenant, root: jsontree.NewObject(), files: map[*jsontree.Node]string{}})
		}
		joined[at[part.Tenant]].add(part)
	}
	var problems problem.List
	for _, m := range joined {
		m.checkStatedOnce(&problems)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return joined, nil
}

// add appends the objects of another manifest. Their nodes keep their parents, and so their positions.
func (m *Manifest) add(part Manifest) {
	for field, list := range reflect.ValueOf(m).Elem().Fields() {
		if list.Kind() == reflect.Slice {
			list.Set(reflect.AppendSlice(list, reflect.ValueOf(part).FieldByIndex(field.Index)))
		}
	}
	for key, list := range part.root.Members {
		m.root.Set(key, jsontree.NewArray(append(m.root.Get(key).Items(), list.Items()...)...))
	}
	maps.Copy(m.files, part.files)
}

func (m Manifest) checkStatedOnce(problems *problem.List) {
	for key, list := range m.root.Members {
		first := map[string]string{} // The paths are by name.
		for i, item := range list.Items() {
			name, path := item.Get("name").Scalar(), fmt.Sprintf("%s[%d].name", key, i)
			if first[name] == "" {
				first[name] = path
			} else if name != "" {
				problems.Add("", m.locate(path, fmt.Errorf("%.100q is also stated on %s; remove or rename one", name, m.Position(first[name]))))
			}
		}
	}
}
