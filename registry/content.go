package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"
)

// Content is the result of a function that returns images, sounds or resources. Give it to
// [Func] as the function's result type. The client gets the blocks as they are.
type Content []Block

// A Block is one of MCP's content blocks. The zero value is not valid.
type Block struct{ fields blockFields }

type blockFields struct {
	Type      string       `json:"type,omitempty"`
	URI       string       `json:"uri,omitempty"`
	Name      *string      `json:"name,omitempty"`
	MediaType string       `json:"mimeType,omitempty"`
	Text      *string      `json:"text,omitempty"`
	Data      []byte       `json:"data,omitzero"`
	Blob      []byte       `json:"blob,omitzero"`
	Resource  *blockFields `json:"resource,omitempty"`
}

// Text returns a block of text.
func Text(text string) Block { return Block{blockFields{Type: "text", Text: &text}} }

// Image returns an image of a media type such as "image/png".
func Image(mediaType string, data []byte) Block {
	return Block{blockFields{Type: "image", MediaType: mediaType, Data: notNil(data)}}
}

// Audio returns a sound of a media type such as "audio/wav".
func Audio(mediaType string, data []byte) Block {
	return Block{blockFields{Type: "audio", MediaType: mediaType, Data: notNil(data)}}
}

// File returns a resource with its contents. They are sent as text if they are UTF-8, and of a
// media type for text, JSON or XML.
func File(uri, mediaType string, data []byte) Block {
	resource := &blockFields{URI: uri, MediaType: mediaType}
	essence, _, _ := strings.Cut(mediaType, ";")
	if (strings.HasPrefix(essence, "text/") || strings.HasSuffix(essence, "json") || strings.HasSuffix(essence, "xml")) && utf8.Valid(data) {
		resource.Text = new(string(data))
	} else {
		resource.Blob = notNil(data)
	}
	return Block{blockFields{Type: "resource", Resource: resource}}
}

// Link returns a link to a resource, such as one that the function's exposure has.
func Link(uri, name string) Block {
	return Block{blockFields{Type: "resource_link", URI: uri, Name: new(cmp.Or(name, uri))}}
}

// MarshalJSON returns the block as MCP has it.
func (b Block) MarshalJSON() ([]byte, error) {
	if b.fields.Type == "" {
		return nil, errors.New("a registry.Block is empty")
	}
	return json.Marshal(b.fields)
}

func notNil(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}
