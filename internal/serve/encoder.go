package serve

import (
	"bufio"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// An Encoder writes JSON, and copies nothing large whole. Flush reports any failure.
type Encoder struct{ *bufio.Writer }

// Syntax writes a few bytes, as they are.
func (e Encoder) Syntax(pieces ...string) {
	for _, piece := range pieces {
		_, _ = e.WriteString(piece)
	}
}

// Value writes what is encoded already.
func (e Encoder) Value(encoded []byte) { _, _ = e.Write(encoded) }

// Result writes the members of MCP's CallToolResult, without the braces around them.
func (e Encoder) Result(r *Result) {
	e.Syntax(`"content":[`)
	separator := ""
	for block := range r.Blocks {
		e.Syntax(separator)
		separator = ","
		if block.JSON != nil {
			e.Value(block.JSON)
			continue
		}
		e.Syntax(`{"type":"text","text":"`)
		e.escape(block.Text)
		e.Syntax(`"}`)
	}
	e.Syntax("]")
	for name, value := range r.Members {
		e.Syntax(`,"`, name, `":`)
		e.Value(value)
	}
}

// escape writes the inside of a JSON string, a piece at a time.
func (e Encoder) escape(text []byte) {
	for len(text) > 0 {
		end := min(8<<10, len(text)) // Or just after, where a character ends.
		for limit := end + utf8.UTFMax - 1; end < min(limit, len(text)) && !utf8.RuneStart(text[end]); {
			end++
		}
		if e.Available() < 2*end {
			e.Flush() // Or quoting would allocate.
		}
		quoted := jsontree.AppendString(e.AvailableBuffer(), text[:end])
		if _, err := e.Write(quoted[1 : len(quoted)-1]); err != nil {
			return
		}
		text = text[end:]
	}
}
