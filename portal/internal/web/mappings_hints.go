package web

import (
	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func hintSettings(library *publish.Library, e *mapping.Endpoint, rules *mapping.Rules) []setting {
	unstated, stated := *rules, &rules.Hints
	unstated.Hints = mapping.StatedHints{}
	known := library.Hints(e, unstated)
	settings := []setting{
		hintSetting("hints.readOnly", "Read-only", &stated.ReadOnly, known.ReadOnly).
			opens("Hints", "Clients go by these in asking a person first, and the gateway in advising a retry. State only what you know.").
			hint("It changes nothing, so its calls need no record before they are sent."),
		hintSetting("hints.destructive", "Destructive", &stated.Destructive, known.Destructive).hint("It may change or delete what is there."),
		hintSetting("hints.idempotent", "Idempotent", &stated.Idempotent, known.Idempotent).hint("Making the same call again has no further effect."),
	}
	if method := library.Method(e, *rules); stated.Method != "" && stated.Method != method {
		s := textSetting("hints.method", "Stated for", &stated.Method).hint("Choose " + method + " if the hints still hold.")
		s.Widget, s.control = "select", s.Among([]string{stated.Method, method})
		settings = append(settings, s)
	}
	return settings
}

// hintSetting offers yes, no, and to leave the hint as it is known without a statement.
func hintSetting(path, label string, field **bool, known bool) setting {
	return optionalSwitchSetting(path, label, field, "Not stated ("+either(known, "yes", "no")+")", "Yes", "No")
}
