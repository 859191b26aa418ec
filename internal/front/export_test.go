package front

import "net/http"

// WithoutShortcuts makes a new handler relay every message to mcp-go.
func WithoutShortcuts(h http.Handler) http.Handler {
	h.(*handler).protocol.shortcutVersions = nil
	return h
}

// Relayed returns how many messages a handler has relayed to mcp-go.
func Relayed(h http.Handler) uint64 { return h.(*handler).protocol.relayed.Load() }
