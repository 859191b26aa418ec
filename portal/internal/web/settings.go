package web

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A toolSetting is all that the Portal knows of one per-tool setting. The editor
// shows, reads and resets it from this, and the details page words it. Any of the
// functions may be nil.
type toolSetting struct {
	// card returns the toolset's controls. The first opens a card of the editor.
	card func(t *toolset.Toolset) []setting
	// override returns an endpoint's controls, with paths from the override.
	override func(o *toolset.Override, f overrideForm) []setting
	// fact words the toolset's value.
	fact func(t toolset.Toolset) fact
	// note words a tool's value, or returns "" if it has nothing to add to the toolset's.
	note func(own toolset.Settings, t toolset.Toolset) string
}

// An overrideForm is what an endpoint's controls need to offer choices and name defaults.
type overrideForm struct {
	*editor
	binding toolset.Binding
	listing mapping.Listing
}

// A fact is a line of a details page. Its Aside is shown muted.
type fact struct{ Label, Value, Aside string }

// toolSettings lists the settings in the order of the pages.
func toolSettings() []toolSetting {
	return []toolSetting{{
		override: func(o *toolset.Override, f overrideForm) []setting {
			return []setting{
				textSetting("name", "Name", &o.Name).example(f.listing.Name),
				textSetting("title", "Title", &o.Title).example(f.listing.Title).untrimmed(),
			}
		},
	}, {
		card: func(t *toolset.Toolset) []setting {
			return []setting{
				switchSetting("payloadLog.enabled", "Keep requests and responses in the audit log", &t.PayloadLog.Enabled).opens("Payload logging", "").
					hint("Credentials are removed first, but payloads may hold other sensitive data. An endpoint may override this."),
				numberSetting("payloadLog.maxBytes", "Maximum size in bytes", &t.PayloadLog.MaxBytes, "number of bytes").
					example(strconv.Itoa(payloadlog.DefaultMaxBytes)).hint("For the request and the response, each. The rest is cut off."),
			}
		},
		override: func(o *toolset.Override, f overrideForm) []setting {
			inherited := toolsetDefault(either(f.Draft.PayloadLog.Enabled, "on", "off"))
			return []setting{optionalSwitchSetting("payloadLog", "Payload logging", &o.PayloadLog, inherited, "On", "Off")}
		},
		fact: func(t toolset.Toolset) fact {
			size := fmt.Sprintf("· at most %d bytes each way", cmp.Or(t.PayloadLog.MaxBytes, payloadlog.DefaultMaxBytes))
			return fact{"Payload logging", either(t.PayloadLog.Enabled, "On", "Off"), size}
		},
	}, {
		card: func(t *toolset.Toolset) []setting {
			c, byDefault := &t.Correlation, correlation.Policy{}.Effective()
			strategy := textSetting("correlation.strategy", "Send downstream", &c.Strategy).opens("Correlation", "")
			strategy.Value = string(c.Effective().Strategy)
			return []setting{
				offering(strategy, correlation.Strategies(), toolsetWords{}.Strategy),
				textSetting("correlation.header", "Primary header", &c.Header).example(byDefault.Header).hint("Empty keeps the default."),
				textSetting("correlation.secondaryHeader", "Secondary header", &c.SecondaryHeader).example(byDefault.SecondaryHeader).hint("Used only by Both."),
			}
		},
	}, {
		override: func(o *toolset.Override, f overrideForm) []setting {
			return []setting{
				ruleSetting("policy", "Access policy", &o.Policy, f.binding.Policy, f.Policies).
					hint(f.Book.Condition(f.Tenant, cmp.Or(ruleName(o.Policy), f.binding.Policy))),
				ruleSetting("auth", "Auth profile", &o.Auth, f.binding.Auth, f.Profiles),
			}
		},
	}, {
		// The toolset's mode is shown with what each mode costs, so its card is in the templates.
		override: func(o *toolset.Override, f overrideForm) []setting {
			mode := textSetting("discovery", "Schema discovery", &o.Discovery).hint(cmp.Or(o.Discovery, f.DefaultMode()).Guidance())
			mode.control = mode.Option("", toolsetDefault(f.Mode(f.DefaultMode())))
			return []setting{offering(mode, discovery.Modes(), f.Mode)}
		},
	}, {
		card: func(t *toolset.Toolset) []setting {
			return rateLimitCard(&t.RateLimit, "For each tool, over all of its clients. An endpoint may override it.")
		},
		override: func(o *toolset.Override, f overrideForm) []setting {
			return rateLimitSettings(&o.RateLimit, toolsetDefault(f.Draft.RateLimit.String()))
		},
		fact: func(t toolset.Toolset) fact { return rateLimitFact("Rate limit of a tool", t.RateLimit) },
		note: func(own toolset.Settings, t toolset.Toolset) string {
			return either(own.RateLimit == t.RateLimit, "", "At most "+own.RateLimit.String())
		},
	}, {
		card: func(t *toolset.Toolset) []setting {
			return []setting{numberSetting("resultLimit", "Most tokens in a result", &t.ResultLimit, "whole number").example("No limit").
				opens("Result limit", "A longer result is cut, and the model can read the rest with read_result. An endpoint may override it.")}
		},
		override: func(o *toolset.Override, f overrideForm) []setting {
			return []setting{resultLimitSetting(&o.ResultLimit).example(toolsetDefault(resultLimitWords(f.Draft.ResultLimit)))}
		},
		fact: func(t toolset.Toolset) fact {
			return fact{Label: "Result limit", Value: resultLimitWords(t.ResultLimit)}
		},
		note: func(own toolset.Settings, t toolset.Toolset) string {
			return either(own.ResultLimit == t.ResultLimit, "", "Results: "+resultLimitWords(own.ResultLimit))
		},
	}, {
		override: func(o *toolset.Override, _ overrideForm) []setting {
			return []setting{textSetting("keywords", "Search keywords", &o.Keywords).example("find, look up").
				hint("Further words by which search_tools finds the tool, with commas between them.")}
		},
		note: func(own toolset.Settings, _ toolset.Toolset) string {
			return either(own.Keywords == "", "", "Keywords: "+string(own.Keywords))
		},
	}, {
		override: func(o *toolset.Override, _ overrideForm) []setting {
			return []setting{proseSetting("description", "Description", &o.Description).example("As the mapping describes it").untrimmed()}
		},
	}}
}

func toolsetDefault(value string) string { return "Toolset default (" + value + ")" }

// ruleSetting is for a tool's own policy or auth profile. Left untouched, a nil rule
// stays nil, which keeps what is on the tool's row.
func ruleSetting(path, label string, rule **string, inherited string, names choices) setting {
	s := choiceSetting(path, label, new(ruleName(*rule)), "Mapping default ("+cmp.Or(inherited, "none")+")", names)
	s.set = func(typed string) error { *rule = &typed; return nil }
	return s
}

// resultLimitSetting is for an override, where an empty control and zero differ.
func resultLimitSetting(limit **int) setting {
	var tokens int
	s := numberSetting("resultLimit", "Most tokens in a result", &tokens, "whole number").hint("0 means no limit.")
	if *limit != nil {
		s.Value = strconv.Itoa(**limit)
	}
	parse := s.set
	s.set = func(typed string) error {
		if *limit = nil; typed != "" {
			*limit = &tokens
		}
		return parse(typed)
	}
	return s
}

func resultLimitWords(tokens int) string {
	return either(tokens == 0, "No limit", fmt.Sprintf("%d tokens", tokens))
}

// rateLimitSettings are the two controls of a limit. unset says what leaving them empty means.
func rateLimitSettings(limit *clientapp.RateLimit, unset string) []setting {
	return []setting{
		numberSetting("rateLimit.calls", "Calls allowed", &limit.Calls, "whole number").example(unset),
		durationSetting("rateLimit.per", "In every", &limit.Per).hint("A period, as in 10s, 1m or 31d."),
	}
}

func rateLimitCard(limit *clientapp.RateLimit, lead string) []setting {
	card := rateLimitSettings(limit, "No limit")
	card[0] = card[0].opens("Rate limit", lead)
	return card
}

func rateLimitFact(label string, limit clientapp.RateLimit) fact {
	if limit.IsZero() {
		return fact{Label: label, Aside: "None"}
	}
	return fact{Label: label, Value: limit.String()}
}

// clientSettings are the controls of a client application, below its first card.
func clientSettings(c *clientapp.Client) []setting {
	return append(rateLimitCard(&c.RateLimit, "For the application as a whole, over all of its keys and tools."),
		textRowsSetting("metadata", "Entries", &c.Metadata).opens("Metadata", "Your own notes, such as an owner or a cost centre. Empty a row to remove it."))
}

// Limit words the bound on a client application's calls.
func (c clientRow) Limit() fact { return rateLimitFact("Rate limit", c.RateLimit) }
