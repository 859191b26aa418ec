package source

import (
	"encoding/json"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Client is the MCP client behind a call. The zero value asks for nothing, and can be asked nothing.
type Client struct {
	// Session tells the client's connection from the caller's others. It is "" if it has none.
	Session string
	Can     Capabilities
	// WantsProgress reports that it has sent a progress token.
	WantsProgress bool
	// LogLevel is the least severe that it may want, or "" for no log lines.
	LogLevel string
}

// Capabilities are what a client has declared. Session IDs hold the bits, so none may move.
type Capabilities uint16

// The capabilities that make a difference to a server.
const (
	ElicitsForms Capabilities = 1 << iota
	ElicitsURLs
	Samples
	SamplesWithTools
	SamplesWithContext
	ListsRoots
	ShowsApps
	// AnnouncesRoots is a client that says when its roots have changed.
	AnnouncesRoots
)

// AppsExtension is that of MCP Apps.
const AppsExtension = "io.modelcontextprotocol/ui"

// ReadCapabilities reads MCP's ClientCapabilities.
func ReadCapabilities(declared json.RawMessage) (c Capabilities) {
	if !json.Valid(declared) {
		return 0
	}
	root := jsontree.Root(declared)
	elicitation, sampling := root.Get("elicitation"), root.Get("sampling")
	add := func(bit Capabilities, v jsontree.Value) {
		if v.Exists() && v.Kind() == jsontree.Object {
			c |= bit
		}
	}
	add(ElicitsForms, elicitation.Get("form"))
	if add(ElicitsURLs, elicitation.Get("url")); c == 0 {
		add(ElicitsForms, elicitation) // One that names no mode takes forms.
	}
	add(Samples, sampling)
	add(SamplesWithTools, sampling.Get("tools"))
	add(SamplesWithContext, sampling.Get("context"))
	add(ListsRoots, root.Get("roots"))
	if changes := root.Get("roots").Get("listChanged"); changes.Exists() && string(changes.Raw()) == "true" {
		c |= AnnouncesRoots
	}
	add(ShowsApps, root.Get("extensions").Get(AppsExtension))
	return c
}

// JSON returns MCP's ClientCapabilities.
func (c Capabilities) JSON() json.RawMessage {
	type empty struct{}
	has := func(bit Capabilities) *empty {
		if c&bit == 0 {
			return nil
		}
		return &empty{}
	}
	type modes struct {
		Form    *empty `json:"form,omitempty"`
		URL     *empty `json:"url,omitempty"`
		Tools   *empty `json:"tools,omitempty"`
		Context *empty `json:"context,omitempty"`
	}
	declared := struct {
		Elicitation *modes          `json:"elicitation,omitempty"`
		Sampling    *modes          `json:"sampling,omitempty"`
		Roots       json.RawMessage `json:"roots,omitempty"`
		Extensions  json.RawMessage `json:"extensions,omitempty"`
	}{}
	switch c & (ListsRoots | AnnouncesRoots) {
	case ListsRoots:
		declared.Roots = json.RawMessage(`{}`)
	case ListsRoots | AnnouncesRoots:
		declared.Roots = json.RawMessage(`{"listChanged":true}`)
	}
	if c&(ElicitsForms|ElicitsURLs) != 0 {
		declared.Elicitation = &modes{Form: has(ElicitsForms), URL: has(ElicitsURLs)}
	}
	if c&Samples != 0 {
		declared.Sampling = &modes{Tools: has(SamplesWithTools), Context: has(SamplesWithContext)}
	}
	if c&ShowsApps != 0 {
		declared.Extensions = json.RawMessage(`{"` + AppsExtension + `":{"mimeTypes":["text/html;profile=mcp-app"]}}`)
	}
	encoded, _ := json.Marshal(declared) // Nothing in it can fail.
	return encoded
}

// Relayed returns the capabilities that a server may know of under a mapping's relay.
func Relayed(relay []mapping.Relay) Capabilities {
	c := ShowsApps
	if slices.Contains(relay, mapping.Elicitation) {
		c |= ElicitsForms | ElicitsURLs
	}
	if slices.Contains(relay, mapping.Sampling) {
		c |= Samples | SamplesWithTools | SamplesWithContext
	}
	if slices.Contains(relay, mapping.Roots) {
		c |= ListsRoots | AnnouncesRoots
	}
	return c
}

// An Event is news of a call that is still running: a [Progress], a [LogLine] or a [SessionBegan].
type Event interface{ isEvent() }

// Progress says how far a call has got. Total is zero if it is unknown.
type Progress struct {
	Done, Total float64
	Message     string
}

// A LogLine has one of MCP's levels, such as "warning". Logger may be "".
type LogLine struct {
	Level, Logger string
	Data          json.RawMessage
}

// SessionBegan says that the call has begun a session with its server, in which that may speak
// between calls too. A source sends the zero value, and the pipeline fills it in.
type SessionBegan struct {
	// Server is the same for the calls of one connection that share a session.
	Server string `json:"server"`
	// Method and Name are those of the call.
	Method string `json:"method,omitempty"`
	Name   string `json:"name"`
}

func (SessionBegan) isEvent() {}
func (Progress) isEvent()     {}
func (LogLine) isEvent()      {}

// A Question is a request for elicitation, sampling or roots, as an entry of MCP's inputRequests.
type Question struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params,omitempty"`
}

// InputRequired is the reply of a service that wants the call again, with answers and with State.
type InputRequired struct {
	Questions map[string]Question
	State     string
}

// A Continuation is what a call that repeats one brings to its [InputRequired].
type Continuation struct {
	Answers map[string]json.RawMessage
	State   string
}

// An RPCError is a JSON-RPC error, of a server or for a client.
type RPCError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *RPCError) Error() string { return e.Message }
