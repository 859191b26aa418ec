package serve

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
)

func mayHoldHidden() error {
	return source.Unreadable("the response is not JSON, and may hold a field that the mapping hides")
}

// contentCopies is how many more times a service's content is held while rules are applied to its text.
const contentCopies = 3

// roomToHide returns the memory that it may take to look inside the strings of a document.
// Only one with escapes is copied: to be read, with its own escapes spelt out, and as it is rewritten.
func roomToHide(document []byte) int64 {
	if bytes.IndexByte(document, '\\') < 0 {
		return 0
	}
	return 3 * int64(len(document))
}

// mayBeJSON reports whether a text that does not claim to be JSON is to be tried as that, for
// the fields that it may have. The text "42" must not become a number, and a file stays as it is.
func (c *call) mayBeJSON(text []byte) bool {
	return c.compiled.Shape.HidesNames() && !c.compiled.Shape.ReturnsFile() && opensJSON(text)
}

func opensJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

// holdsHidden reports whether a body that could not be read as JSON may hold a field that
// the mapping hides. Text is nil if the body is binary.
func (c *call) holdsHidden(reply *source.Reply, mediaType string, text []byte) bool {
	s := c.compiled.Shape
	switch {
	case !s.HidesNames(), source.IsMedia(mediaType):
		return false
	case strings.HasSuffix(mediaType, "json"):
		return !s.ReturnsFile() || s.Mentions(text)
	case s.ReturnsFile():
		return false
	case s.DescribedWithFields():
		return true
	case text == nil:
		return reply.Header.Get("Content-Disposition") == "" && s.Mentions(reply.Body)
	}
	return s.Mentions(text)
}

// tellsHidden reports whether arguments that came from a response hold a value under a name
// that the mapping hides, other than the one that was sent there.
func (c *call) tellsHidden(arguments *jsontree.Node, sent jsontree.Value) bool {
	for name, member := range arguments.Members {
		was := sent.Get(name)
		if c.compiled.Shape.HidesName(name) {
			if !was.Exists() || !sameJSON(was.Raw(), member.JSON()) {
				return true
			}
		} else if c.tellsHidden(member, was) {
			return true
		}
	}
	return false
}

// A contentBlock is the members of an MCP content block that are passed on where names are hidden.
type contentBlock struct {
	Type        string        `json:"type,omitempty"`
	Text        *string       `json:"text,omitzero"`
	Data        *string       `json:"data,omitzero"`
	Blob        *string       `json:"blob,omitzero"`
	MediaType   string        `json:"mimeType,omitempty"`
	URI         string        `json:"uri,omitempty"`
	Name        string        `json:"name,omitempty"`
	Title       string        `json:"title,omitempty"`
	Description string        `json:"description,omitempty"`
	Resource    *contentBlock `json:"resource,omitzero"`
	Annotations *struct {
		Audience     []string `json:"audience,omitempty"`
		Priority     *float64 `json:"priority,omitzero"`
		LastModified string   `json:"lastModified,omitempty"`
	} `json:"annotations,omitzero"`
}

// contentWithoutHidden returns a service's content without the fields that the mapping hides.
// Beside structured content only files stay, since text may repeat a value without its name.
func (c *call) contentWithoutHidden(content []json.RawMessage, onlyFiles bool) ([]json.RawMessage, error) {
	s, kept := c.compiled.Shape, []json.RawMessage{}
	for _, raw := range content {
		var block contentBlock
		if json.Unmarshal(raw, &block) != nil {
			return nil, mayHoldHidden()
		}
		part := &block
		if block.Resource != nil {
			part, block = block.Resource, contentBlock{Type: block.Type, Resource: block.Resource, Annotations: block.Annotations}
			part.Resource = nil
		}
		isJSONFile := part.Blob != nil && strings.Contains(part.MediaType, "json")
		switch {
		case onlyFiles && (part.Text != nil || part.Data == nil && part.Blob == nil || isJSONFile):
			continue
		case isJSONFile, s.Mentions([]byte(part.Title + " " + part.Description)):
			return nil, mayHoldHidden()
		case part.Text != nil:
			text, err := c.textWithoutHidden([]byte(*part.Text))
			if err != nil {
				return nil, err
			}
			part.Text = &text
		}
		kept = append(kept, appendJSON(nil, block))
	}
	return kept, nil
}

func (c *call) textWithoutHidden(text []byte) (string, error) {
	s := c.compiled.Shape
	c.NoteSecrets(text)
	if !s.Mentions(text) {
		return string(text), nil
	}
	filtered, _, err := s.Response(nil, text)
	if err != nil {
		return "", mayHoldHidden()
	}
	return string(filtered), nil
}
