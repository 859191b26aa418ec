package serve

import (
	"fmt"
	"iter"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/metatool"
	"github.com/mcpgov/mcpgov/internal/source"
)

// Tools returns the tools that the caller may use, less those that are found by
// search, and the meta-tools that go with them.
func (s Session) Tools() []ListedTool { return s.ToolsFor(^source.Capabilities(0)) }

// ToolsFor is [Session.Tools] for a client whose capabilities are known. It leaves out
// the tools that their servers do not offer to such a client.
func (s Session) ToolsFor(can source.Capabilities) []ListedTool { return s.listed(s.View.Tools(), can) }

// A List is entries on their way to a client, in one of two forms.
type List struct {
	Entries []ListedTool
	// Joined is their text, with commas between them and the reply's end after them. It is
	// shared, and must not be changed.
	Joined []byte
}

// Length returns that of the Entries, with commas between them.
func (l List) Length() int {
	length := max(len(l.Entries)-1, 0)
	for _, entry := range l.Entries {
		length += len(entry.JSON)
	}
	return length
}

// ToolList is [Session.ToolsFor] for a reply that has end after the entries. Callers
// whose decisions select the same tools share one text of them, if there is room for it.
func (s Session) ToolList(can source.Capabilities, end string) List {
	can &= s.View.Needed() // Or else each kind of client would have its own copy of the same text.
	selected := s.View.Select()
	shared := selected.Shared(fmt.Sprintf("%d %s", can, end))
	if joined := shared.Text(); joined != nil {
		return List{Joined: joined}
	}
	list := List{Entries: s.listed(selected.Tools(), can)}
	joined := shared.Fill(list.Length()+len(end), func(text []byte) []byte {
		for i, entry := range list.Entries {
			if i > 0 {
				text = append(text, ',')
			}
			text = append(text, entry.JSON...)
		}
		return append(text, end...)
	})
	if joined != nil {
		return List{Joined: joined}
	}
	return list
}

// listed may depend on the caller only through [catalog.View.Entry], since callers share what it returns.
func (s Session) listed(selected iter.Seq2[*catalog.Tool, *catalog.Compiled], can source.Capabilities) []ListedTool {
	tools := make([]ListedTool, 0, s.View.Size())
	var metas metatool.Set
	for tool, compiled := range selected {
		if !compiled.Suits(can) {
			continue
		}
		metas |= metatool.For(compiled.Discovery, compiled.ResultLimit)
		if compiled.Discovery == discovery.Search {
			continue
		}
		entry, err := s.View.Entry(compiled)
		if err != nil {
			s.Pipeline.Logger.Error("mcpgov: a tool cannot be listed", "tenant", s.View.Caller.Tenant, "tool", tool.Name(), "error", err)
			continue
		}
		tools = append(tools, ListedTool{Name: tool.Name(), JSON: entry})
	}
	for _, meta := range metas.Definitions() {
		tools = append(tools, ListedTool{Name: meta.Name, JSON: meta.Entry})
	}
	return tools
}
