package catalog

import (
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
)

// A rowIndex holds a snapshot's registry rows.
type rowIndex struct {
	byID layered[toolrows.StoredRow]
	// byPublisher is by ID, and has the rows that are not selected too. byName has only the selected.
	byPublisher, byName layered[[]*toolrows.StoredRow]
}

func (x *rowIndex) ofPublisher(id string) []*toolrows.StoredRow { return group(x.byPublisher, id) }

func group(groups layered[[]*toolrows.StoredRow], key string) []*toolrows.StoredRow {
	if rows := groups.get(key); rows != nil {
		return *rows
	}
	return nil
}

// listedName returns the name by which clients list and call a selected row's tool.
func (x *rowIndex) listedName(row *toolrows.StoredRow) string {
	if row.Value.Kind.HasURI() {
		return row.Name // Who holds a URI depends on the caller: see [View.holder].
	}
	var sharing []toolrows.StoredRow
	for _, other := range group(x.byName, row.Name) {
		sharing = append(sharing, *other)
	}
	return toolrows.IndexByName(sharing).ListedName(*row)
}

// update applies changes by ID, in which nil deletes. It returns the IDs of the publishers
// of those rows, and of any rows that may win or lose a name by them.
func (x *rowIndex) update(changes map[string]*toolrows.StoredRow) (publishers []string) {
	// Each has a key for every group that changes, with the rows that join it.
	byPublisher, byName := map[string][]*toolrows.StoredRow{}, map[string][]*toolrows.StoredRow{}
	for id := range changes {
		if old := x.byID.get(id); old != nil {
			byPublisher[old.Value.Publisher.ID], byName[old.Name] = nil, nil
		}
	}
	for _, row := range changes {
		if row == nil {
			continue
		}
		byPublisher[row.Value.Publisher.ID] = append(byPublisher[row.Value.Publisher.ID], row)
		if row.Value.Selected {
			byName[row.Name] = append(byName[row.Name], row)
		}
	}
	x.byID = x.byID.with(changes)
	x.byPublisher, x.byName = x.regroup(x.byPublisher, byPublisher), x.regroup(x.byName, byName)

	publishers = slices.Collect(maps.Keys(byPublisher))
	for name := range byName {
		for _, row := range group(x.byName, name) {
			if changes[row.ID] == nil {
				publishers = append(publishers, row.Value.Publisher.ID)
			}
		}
	}
	return publishers
}

// regroup adds rows to some groups, and drops from those the rows that have been replaced or deleted.
func (x *rowIndex) regroup(groups layered[[]*toolrows.StoredRow], joining map[string][]*toolrows.StoredRow) layered[[]*toolrows.StoredRow] {
	changes := make(map[string]*[]*toolrows.StoredRow, len(joining))
	for key, rows := range joining {
		for _, row := range group(groups, key) {
			if x.byID.get(row.ID) == row {
				rows = append(rows, row)
			}
		}
		if changes[key] = nil; len(rows) > 0 {
			changes[key] = &rows
		}
	}
	return groups.with(changes)
}
