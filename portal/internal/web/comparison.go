package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/toolset"
)

// maxDifferences keeps a republished API from filling the page.
const maxDifferences = 100

// A comparison is how two JSON values differ.
type comparison struct {
	Rows []difference
	// More is set if there are differences beyond Rows.
	More bool
}

// A difference is a field with two values. An absent one is empty.
type difference struct{ Path, Before, After string }

func compareJSON(before, after json.RawMessage) comparison {
	var c comparison
	c.add("", before, after)
	return c
}

// compareChange shows tools by their names.
func compareChange(change toolset.Change) comparison {
	c := compareJSON(change.Before, change.After)
	var pairs []string
	for id, name := range change.ToolNames {
		pairs = append(pairs, id, name)
	}
	named := strings.NewReplacer(pairs...)
	for i, row := range c.Rows {
		c.Rows[i] = difference{named.Replace(row.Path), named.Replace(row.Before), named.Replace(row.After)}
	}
	return c
}

func (c *comparison) add(path string, before, after json.RawMessage) {
	bookkeeping := path == ".version" || path == ".follows" // The latter is a quarantine's internal IDs.
	if c.More || bookkeeping || bytes.Equal(before, after) {
		return
	}
	was, wasNested := jsonMembers(before)
	is, isNested := jsonMembers(after)
	if wasNested && isNested {
		steps := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
		slices.Sort(steps)
		for _, step := range slices.Compact(steps) {
			c.add(path+step, was[step], is[step])
		}
		return
	}
	if c.More = len(c.Rows) == maxDifferences; !c.More {
		c.Rows = append(c.Rows, difference{strings.TrimPrefix(path, "."), jsonAsText(before), jsonAsText(after)})
	}
}

// jsonMembers returns what is within an object or a list of objects, by the step of a
// path that leads to it. Nothing at all counts as nested, so it compares with either.
func jsonMembers(value json.RawMessage) (members map[string]json.RawMessage, nested bool) {
	members = map[string]json.RawMessage{}
	var object map[string]json.RawMessage
	if len(value) == 0 || json.Unmarshal(value, &object) == nil {
		for name, member := range object {
			members["."+name] = member
		}
		return members, true
	}
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		return nil, false
	}
	for i, item := range items {
		var fields map[string]json.RawMessage
		if json.Unmarshal(item, &fields) != nil {
			return nil, false
		}
		step := "[" + itemName(fields) + "]"
		if step == "[]" || members[step] != nil {
			step = fmt.Sprintf("[%d]", i)
		}
		members[step] = item
	}
	return members, true
}

// itemName identifies an item of a list, so that adding one does not seem to change the rest.
func itemName(fields map[string]json.RawMessage) string {
	for _, field := range []string{"key", "name", "client", "mapping"} {
		var name string
		if json.Unmarshal(fields[field], &name) == nil {
			return name
		}
	}
	return ""
}

// jsonAsText returns a string without its quotes, and strings one to a line.
func jsonAsText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	var texts []string
	if json.Unmarshal(value, &texts) == nil {
		return strings.Join(texts, "\n")
	}
	return string(value)
}
