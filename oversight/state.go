package oversight

import (
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/names"
)

// A State is a condition by which [Query] can select tools. One tool may be in several, such as an
// orphan that is also offline. The zero value matches every tool.
type State string

// The states.
const (
	Online        State = "online"         // active, and neither offline nor blocked
	Offline       State = "offline"        // a quarantine stops every call
	PartlyOffline State = "partly-offline" // quarantines stop only some calls
	Blocked       State = "blocked"        // it is denied to everyone until something is mended
	Inactive      State = "inactive"       // its publisher has deselected it, or is inactive
	Orphan        State = "orphan"         // its publisher no longer exists
	Duplicate     State = "duplicate"      // it shares its name or its URI
)

// States returns every state.
func States() []State {
	return []State{Online, Offline, PartlyOffline, Blocked, Inactive, Orphan, Duplicate}
}

// Validate refuses a state that is neither empty nor one of [States].
func (s State) Validate() error {
	if s != "" && !slices.Contains(States(), s) {
		return fmt.Errorf("%.100q is not a state of a tool; use one of %v", string(s), States())
	}
	return nil
}

// Is reports whether the tool is in a state.
func (t Tool) Is(s State) bool {
	switch s {
	case Online:
		return t.Active && !t.Quarantined && t.Blocked == ""
	case Offline:
		return t.Quarantined
	case PartlyOffline:
		return t.Quarantines > 0 && !t.Quarantined
	case Blocked:
		return t.Blocked != ""
	case Inactive:
		return !t.Active && !t.Orphan && t.Blocked == ""
	case Orphan:
		return t.Orphan
	case Duplicate:
		return t.Duplicate
	}
	return s == ""
}

// possibleFor is false if the index shows that a tool is not in the state, which spares
// reading its row. Namesakes counts the tools of its name, itself included.
func (s State) possibleFor(t txn.NamedTool, namesakes int) bool {
	switch s {
	case Online, PartlyOffline:
		return t.State == txn.ToolActive
	case Blocked:
		return t.State == txn.ToolActive || t.State == txn.ToolHeld
	case Inactive, Orphan:
		return t.State != txn.ToolActive
	case Duplicate: // Two spellings of one URI are not namesakes.
		return t.State.Selected() && (namesakes > 1 || names.Identifier(t.Name) != nil)
	}
	return true
}
