package toolset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/names"
)

// A Warning is something about a toolset that wants attention, but does not stop
// it from being saved. It shows no tool's UUID, and names a policy only to an
// actor who manages the toolset.
type Warning struct {
	Kind    WarningKind `json:"kind"`
	Message string      `json:"message"`
	// Tool is the name of the tool concerned, if there is one.
	Tool string `json:"tool,omitempty"`
	// Endpoints are those of this toolset that are concerned.
	Endpoints []EndpointRef `json:"endpoints,omitempty"`
	// Toolsets are the others that an overlap is with.
	Toolsets []string `json:"toolsets,omitempty"`
}

// A WarningKind is a condition that a toolset can be warned of.
type WarningKind string

// The kinds of warning. Most are left behind by a change to something that
// the toolset refers to.
const (
	// DuplicateName: tools share a name. The one that has held it longest keeps
	// it, and the others are listed and called by their UUIDs. Likewise prompts. Of
	// resources with one URI, a client that is given several gets only the first.
	DuplicateName WarningKind = "duplicate-name"
	// InvalidName: a tool's name has grown too long. It is listed and called by its UUID.
	InvalidName WarningKind = "invalid-name"
	// Overlap: an endpoint reaches a client through another active toolset too.
	// After ten such toolsets, one warning stands for the rest.
	Overlap WarningKind = "overlap"
	// MissingEndpoint: the mapping no longer has an included endpoint.
	MissingEndpoint WarningKind = "missing-endpoint"
	// MethodChanged: an included endpoint has another HTTP method than when it was included.
	MethodChanged WarningKind = "method-changed"
	// NoEndpoints: a mapping is in the toolset, but none of its endpoints is included.
	NoEndpoints WarningKind = "no-endpoints"
	// Blocked: tools are denied to everyone, because the toolset may no longer use
	// a mapping or an auth profile, because something they need was deleted or holds
	// content that this version does not know, or because a policy's condition reads
	// an argument that they no longer have.
	// So are those of an endpoint whose field rules leave no request that can be made.
	Blocked WarningKind = "blocked"
	// Withheld: an included endpoint has new fields that wait for an admin's rule.
	Withheld WarningKind = "withheld"
	// MissingApp: an included tool shows an MCP App whose resource is not included.
	MissingApp WarningKind = "missing-app"
	// TooManyTools: all of a client's toolsets and exposures together would list
	// more than 128 tools, which is the most that many models and clients accept.
	// After ten such clients, one warning stands for the rest.
	TooManyTools WarningKind = "too-many-tools"
)

// maxAlike is how many overlaps, and how many crowded clients, get a warning each. One more
// stands for the rest, so a toolset's warnings cost the same however many others there are.
const maxAlike = 10

// warningsOf returns the warnings of a stored toolset.
func warningsOf(tx *txn.Tx, o txn.Object[Toolset]) ([]Warning, error) {
	rows, err := rowsOf(tx, o.ID)
	if err != nil {
		return nil, err
	}
	w := warner{tx: tx, toolset: o, fitter: toolrows.NewConditionChecker(tx)}
	for _, b := range o.Value.Mappings {
		if err := w.binding(b, rows); err != nil {
			return nil, err
		}
	}
	overlapping, err := overlaps(tx, o)
	if err != nil {
		return nil, err
	}
	crowded, err := tooManyTools(tx, o)
	return slices.Concat(w.warnings, overlapping, crowded), err
}

// A warner gathers the warnings about one toolset's own tools.
type warner struct {
	tx       *txn.Tx
	toolset  txn.Object[Toolset]
	fitter   *toolrows.ConditionChecker
	warnings []Warning
}

// add notes a warning about an endpoint. The same words about several endpoints
// make one warning.
func (w *warner) add(kind WarningKind, tool string, e EndpointRef, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	i := slices.IndexFunc(w.warnings, func(earlier Warning) bool { return earlier.Message == message })
	if i < 0 {
		i, w.warnings = len(w.warnings), append(w.warnings, Warning{Kind: kind, Message: message, Tool: tool})
	}
	w.warnings[i].Endpoints = append(w.warnings[i].Endpoints, e)
}

func (w *warner) binding(b Binding, rows map[toolrows.Origin]toolrows.StoredRow) error {
	m, err := mappings().Get(w.tx, b.Mapping)
	if err != nil {
		return err
	}
	if len(b.Include) == 0 {
		message := fmt.Sprintf("No endpoint of mapping %q is included, so it gives the toolset no tools.", m.Name)
		w.warnings = append(w.warnings, Warning{Kind: NoEndpoints, Message: message})
	}
	published := byKey(m.Value)
	for _, key := range b.Include {
		row, e := rows[toolrows.Origin{Mapping: b.Mapping, Endpoint: key}], EndpointRef{Mapping: m.Name, Key: key}
		switch listing, exists := published[key]; {
		case !exists:
			w.add(MissingEndpoint, row.Name, e, "Mapping %q no longer has the endpoint %q. Its tool is off until the endpoint returns.", m.Name, key)
		case row.Value.Held:
			w.add(MethodChanged, row.Name, e, "Endpoint %q of mapping %q was included as %s, and a republish changed its method (it is now %s). "+
				"Its tool is off. To accept the change, save the toolset without the endpoint, then include it again.", key, m.Name, row.Value.Method, listing.Method)
		default:
			if err := w.denied(row, e); err != nil {
				return err
			}
		}
		for _, of := range m.Value.Warnings {
			if kind := WarningKind(of.Kind); of.Endpoint == key && (kind == Withheld || kind == Blocked) {
				w.add(kind, row.Name, e, "Mapping %q: %s", m.Name, of.Message)
			}
		}
		if err := w.name(row, e); err != nil {
			return err
		}
	}
	w.apps(b, m.Name, published)
	return nil
}

func (w *warner) name(row toolrows.StoredRow, e EndpointRef) error {
	kind := row.Value.Kind
	if err := names.Tool(row.Name); err != nil && row.Value.Selected && !kind.HasURI() {
		w.add(InvalidName, row.Name, e, "The %s for endpoint %q of mapping %q is listed by its UUID, because its name is not valid: %v.", kind.Noun(), e.Key, e.Mapping, err)
	}
	if taken, err := toolrows.NamedAsToolset(w.tx, row); err != nil {
		return err
	} else if taken {
		w.add(DuplicateName, row.Name, e, "The prompt name %q is that of a toolset, whose own prompt keeps it. Rename the prompt %q of mapping %q.", row.Name, e.Key, e.Mapping)
	}
	holders, err := toolrows.Clashing(w.tx, row)
	if err != nil || holders == nil {
		return err
	}
	origins, err := toolrows.Describe(w.tx, holders...)
	if all := strings.Join(origins, " and to "); kind.HasURI() {
		w.add(DuplicateName, row.Name, e, "The URI %q belongs to %s. A client that is given several gets the first. Deselect one, or use each toolset's own endpoint.", holders[0].Name, all)
	} else {
		w.add(DuplicateName, row.Name, e, "The %s name %q belongs to %s. The first keeps it; any other is listed and called by its UUID. Rename or deselect one.", kind.Noun(), row.Name, all)
	}
	return err
}

// denied warns of a tool that is denied to everyone. Only an actor who manages the
// toolset learns which policy or auth profile is the cause.
func (w *warner) denied(row toolrows.StoredRow, e EndpointRef) error {
	parts, err := partsOf(w.tx, w.toolset, row)
	if err != nil {
		return err
	}
	switch cause, why := parts.Check(); {
	case why == nil:
		return w.conditions(row, e)
	case cause == toolrows.MappingForbidden:
		w.add(Blocked, "", e, "Its tools are denied to everyone: %v.", why)
	case cause == toolrows.RuleMissing:
		w.add(Blocked, row.Name, e, "The tool %q is denied to everyone, because one of its rules refers to something that was deleted. Set its rules again.", row.Name)
	case cause == toolrows.ProfileForbidden:
		w.add(Blocked, "", e, "Tools of mapping %q are denied to everyone, because their auth profile no longer permits this toolset or target.", e.Mapping)
	case cause == toolrows.UnknownInRule && !w.tx.Manages(txn.Toolset, w.toolset.Name):
		w.add(Blocked, "", e, "Tools are denied to everyone: one of their rules holds content that this version of mcpgov does not know.")
	default:
		w.add(Blocked, "", e, "Tools are denied to everyone: %v.", why)
	}
	return nil
}
