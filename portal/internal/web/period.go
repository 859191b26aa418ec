package web

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const day = 24 * time.Hour

// A preset is a period of whole hours or days, of which the last is the present one.
type preset struct {
	Name, Label  string
	step, length time.Duration
}

var presets = []preset{
	{"24h", "24 hours", time.Hour, day},
	{"7d", "7 days", day, 7 * day},
	{"30d", "30 days", day, 30 * day},
	{"90d", "90 days", day, 90 * day},
}

const usualPreset = 2

// A period is the time that a screen of usage is about, and the data of the template "period".
type period struct {
	form
	Since, Until time.Time
	// Preset names the chosen one, unless Typing is set: then the form for the ends shows.
	Preset string
	Typing bool
	// SinceField and UntilField are what that form holds.
	SinceField, UntilField string
	// Path and Filters are the rest of the page's address.
	Path    string
	Filters url.Values
}

// period returns that of the request. If that has problems, it covers the usual time.
func (v *visit) period(path string) period {
	chosen := presets[usualPreset]
	if i := slices.IndexFunc(presets, func(p preset) bool { return p.Name == v.field("period") }); i >= 0 {
		chosen = presets[i]
	}
	// The end is fixed here, so that every tenant is asked about the same period.
	now := time.Now().UTC()
	p := period{
		Since: now.Truncate(chosen.step).Add(chosen.step - chosen.length), Until: now.Truncate(time.Hour).Add(time.Hour),
		SinceField: v.field("since"), UntilField: v.field("until"),
		Path: path, Filters: v.queryWithout("period", "since", "until", "after"),
	}
	if p.Typing = p.SinceField+p.UntilField != ""; !p.Typing {
		p.Preset, p.SinceField = chosen.Name, p.Since.Format(minuteLayout)
		return p
	}
	var problems problem.List
	until := cmp.Or(v.minute("until", &problems), p.Until)
	since := cmp.Or(v.minute("since", &problems), until.Add(-usage.DefaultPeriod))
	if problems.Add("", usage.Query{Since: since, Until: until}.Validate()); len(problems) > 0 {
		p.form = v.refused(problems)
	} else {
		p.Since, p.Until = since, until
	}
	return p
}

// Presets are the choices.
func (period) Presets() []preset { return presets }

// String words the period exactly.
func (p period) String() string {
	const layout = "2006-01-02 15:04"
	return p.Since.UTC().Format(layout) + " to " + p.Until.UTC().Format(layout) + " UTC"
}

// ago words how long ago something was, in its largest unit.
func ago(t time.Time) string {
	switch since := time.Since(t); {
	case since >= day:
		return count(int(since/day), "day") + " ago"
	case since >= time.Hour:
		return count(int(since/time.Hour), "hour") + " ago"
	case since >= time.Minute:
		return count(int(since/time.Minute), "minute") + " ago"
	}
	return "just now"
}
