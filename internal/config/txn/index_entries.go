package txn

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// These are the lists of the index, by the start of their IDs. An apply holds the write
// lock for as long as its documents take to write, so tools share lists where they can.
const (
	// refLists, by an object's ID, has "kind name" for each object that refers to it.
	// Tools are on lists below that, by publisher.
	refLists = "refs/"
	// keyLists, by client and key, has the key's name. One list for a client could grow too long to rewrite.
	keyLists = "keys/"
	// toolLists, by publisher, has "state mapping endpoint" for each of its tools. The
	// state of a row that is of another kind ends in ":kind".
	toolLists = "tools/"
	// nameLists, by [nameGroup], has "name state" for each tool.
	nameLists = "names/"
	// operationLists, by [operationGroup], has "checksum state" for each tool.
	operationLists = "operations/"
	// itemLists are the same for the names of prompts and the normalised URIs of resources.
	itemLists = "items/"
	// policyLists, by policy and publisher, has the tools that the policy governs.
	// An auth profile has such lists too, of the tools whose own rule it is.
	policyLists = "policies/"
	// historyLists, by [Audience] and revision, has the changes.
	historyLists = "history/"
	// kindLists, by kind and revision, has "from to object" for each change: see [indexedFields.subject].
	kindLists = historyLists + "kinds/"
	// actorLists, by [actorGroup] and revision, has the changes.
	actorLists = historyLists + "actors/"
	// renameLists, by kind and revision, has "from to object" for each change that ended a name.
	renameLists = historyLists + "renames/"
)

// indexedFields are those that [entriesOf] reads, of any kind of document.
type indexedFields struct {
	Name string   `json:"name"`
	Refs []string `json:"refs"`
	// ID, Kind, Actor, Action and Before are a change's.
	ID     string                `json:"id"`
	Kind   Kind                  `json:"kind"`
	Actor  string                `json:"actor"`
	Action string                `json:"action"`
	Before struct{ Name string } `json:"before"`
	Value  struct {
		// ClientID is a key's, and the rest are a tool's.
		ClientID                               string `json:"clientId"`
		Publisher                              Owner
		Kind                                   mapping.Kind
		Mapping, Endpoint, Operation, Required string
		Rules, Defaults                        struct{ Policy, Auth string }
		Selected, Active, Held                 bool
	} `json:"value"`
}

// entriesOf returns the places of a document in the index, and none if data is nil.
func entriesOf(key store.Key, data []byte) (entries []entry) {
	kind := Kind(key.Kind)
	if data == nil || !kind.indexed() {
		return nil
	}
	var doc indexedFields
	_ = json.Unmarshal(data, &doc) // What can be read of a damaged document is indexed.
	add := func(list string, text ...string) {
		entries = append(entries, entry{storable(list), member(strings.Join(append(text, key.ID), " "))})
	}
	v, below := doc.Value, ""
	switch kind {
	case history:
		for _, audience := range []Audience{Viewers, Reviewers} {
			if audience.sees(doc.Kind) {
				add(historyLists + string(audience) + "/" + revisionOf(key.ID))
			}
		}
		add(kindList(doc.Kind)+revisionOf(key.ID), doc.subject()...)
		add(actorLists + actorGroup(doc.Actor) + "/" + revisionOf(key.ID))
		if r, ok := doc.rename(); ok {
			add(renameLists+string(doc.Kind)+"/"+revisionOf(key.ID), r.from, r.to, r.id)
		}
	case Key:
		add(keyLists+v.ClientID+"/"+key.ID, doc.Name)
	case Tool:
		state := string(stateOf(v.Selected, v.Active, v.Held))
		add(toolLists+v.Publisher.ID, strings.TrimSuffix(state+":"+string(v.Kind), ":"), v.Mapping, v.Endpoint)
		if v.Kind != "" {
			group, checksum := operationGroup(operation.Item(v.Kind, doc.Name))
			add(itemLists+group, checksum, state)
		}
		add(nameLists+nameGroup(doc.Name), doc.Name, state)
		if v.Operation != "" {
			group, checksum := operationGroup(v.Operation)
			add(operationLists+group, checksum, state)
		}
		below = "/" + v.Publisher.ID
		for _, rule := range []string{cmp.Or(v.Rules.Policy, v.Defaults.Policy), v.Required, v.Rules.Auth} {
			if rule != "" {
				add(policyLists + rule + below)
			}
		}
	}
	for _, id := range doc.Refs {
		add(refLists+id+below, string(kind), doc.Name)
	}
	return entries
}

// nameGroup returns a tool's name up to its last hyphen, which most tools of a toolset share.
func nameGroup(name string) string {
	const longest = 200
	return name[:strings.LastIndexByte(name[:min(len(name), longest)], '-')+1]
}

// operationGroup spreads operations over 256 groups, and tells most of a group's apart.
func operationGroup(name string) (group, checksum string) {
	sum := fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(name)))
	return sum[:2], sum[2:]
}

// A ToolState is what the index knows of whether a tool is served.
type ToolState string

// The states of a tool.
const (
	ToolActive     ToolState = "active"
	ToolInactive   ToolState = "inactive" // selected by a publisher that is not active
	ToolHeld       ToolState = "held"     // included, but off since its method changed
	ToolDeselected ToolState = "deselected"
)

// Selected reports whether the tool holds its name.
func (s ToolState) Selected() bool { return s == ToolActive || s == ToolInactive }

func stateOf(selected, active, held bool) ToolState {
	switch {
	case active:
		return ToolActive
	case selected:
		return ToolInactive
	case held:
		return ToolHeld
	}
	return ToolDeselected
}
