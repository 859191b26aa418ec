package mcp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// A headerParam is an argument that a stateless server wants repeated in a header.
type headerParam struct {
	path   []string
	header string
}

// maxHeaderParamDepth is how far below the arguments a headerParam is looked for.
const maxHeaderParamDepth = 16

func headerParamsOf(tools []json.RawMessage) map[string][]headerParam {
	byTool := make(map[string][]headerParam)
	for _, raw := range tools {
		var tool struct {
			Name  string   `json:"name"`
			Input property `json:"inputSchema"`
		}
		_ = json.Unmarshal(raw, &tool) // It reads on past a part of another type, such as the schema true.
		if found := tool.Input.headerParams(nil); len(found) > 0 {
			byTool[tool.Name] = found
		}
	}
	return byTool
}

type property struct {
	Header     string              `json:"x-mcp-header"`
	Properties map[string]property `json:"properties"`
}

func (p property) headerParams(path []string) (found []headerParam) {
	if httpguts.ValidHeaderFieldName(p.Header) {
		found = append(found, headerParam{path, "Mcp-Param-" + p.Header})
	}
	if len(path) < maxHeaderParamDepth {
		for name, inner := range p.Properties {
			found = append(found, inner.headerParams(append(slices.Clip(path), name))...)
		}
	}
	return found
}

// headers returns the headers that repeat parts of a stateless request.
func (s *session) headers(method string, p params) http.Header {
	header := http.Header{"Mcp-Method": {method}}
	if name := cmp.Or(p.Name, p.URI); name != "" {
		header.Set("Mcp-Name", headerValue(name))
	}
	if method != methodCallTool {
		return header
	}
	for _, m := range s.headerParams[p.Name] {
		if text, ok := scalarAt(p.Arguments, m.path); ok {
			header.Set(m.header, headerValue(text))
		}
	}
	return header
}

func scalarAt(value json.RawMessage, path []string) (string, bool) {
	for _, name := range path {
		var members map[string]json.RawMessage
		if json.Unmarshal(value, &members) != nil {
			return "", false
		}
		value = members[name]
	}
	var scalar any
	_ = json.Unmarshal(value, &scalar) // One that is absent stays nil.
	switch scalar := scalar.(type) {
	case string:
		return scalar, true
	case bool:
		return strconv.FormatBool(scalar), true
	case float64: // MCP puts in headers only the integers that this holds exactly.
		return strconv.FormatFloat(scalar, 'f', -1, 64), true
	}
	return "", false
}

// headerValue wraps in base64 any text that a header would not carry unchanged.
func headerValue(text string) string {
	const opening, closing = "=?base64?", "?="
	unprintable := func(r rune) bool { return r < ' ' || r > '~' }
	if strings.ContainsFunc(text, unprintable) || text != strings.TrimSpace(text) || strings.HasPrefix(text, opening) {
		return opening + base64.StdEncoding.EncodeToString([]byte(text)) + closing
	}
	return text
}
