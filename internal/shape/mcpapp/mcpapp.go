// Package mcpapp reads what a tool's _meta says of its part in an MCP App.
package mcpapp

import (
	"cmp"
	"encoding/json"
	"slices"
)

// MediaType is that of an app's page.
const MediaType = "text/html;profile=mcp-app"

// An App is what a tool's _meta.ui says of its part in an MCP App.
type App struct {
	// URI is that of the page which shows its results, or "".
	URI string
	// ForModel and ForApp say who may call it.
	ForModel, ForApp bool
}

// FlatURI is how _meta named the page before it had "ui".
const FlatURI = "ui/resourceUri"

// Of returns nil for a tool that is listed with no part in one.
func Of(listed json.RawMessage) *App {
	if len(listed) == 0 {
		return nil
	}
	var entry struct {
		Meta struct {
			UI *struct {
				URI        string   `json:"resourceUri"`
				Visibility []string `json:"visibility"`
			} `json:"ui"`
			FlatURI string `json:"ui/resourceUri"`
		} `json:"_meta"`
	}
	_ = json.Unmarshal(listed, &entry) // A member of another type counts as absent.
	app, ui := &App{URI: entry.Meta.FlatURI, ForModel: true, ForApp: true}, entry.Meta.UI
	switch {
	case ui == nil && app.URI == "":
		return nil
	case ui == nil:
		return app
	case ui.Visibility != nil:
		app.ForModel, app.ForApp = slices.Contains(ui.Visibility, "model"), slices.Contains(ui.Visibility, "app")
	}
	app.URI = cmp.Or(ui.URI, app.URI)
	return app
}

// Page returns the URI of the page that a tool shows, or "".
func Page(listed json.RawMessage) string {
	if app := Of(listed); app != nil {
		return app.URI
	}
	return ""
}
