package web

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A form is the outcome of submitting one. Screens embed it in their data, and
// name their inputs by the paths that problems have.
type form struct {
	// Problems is empty unless the form was refused.
	Problems problem.List
	// Conflict is set if the reason is that its object has been saved since it was opened.
	Conflict *conflict
	// Trial is set if the form is not saved yet, because its plan must be shown first.
	Trial *trial
	// plan is that of a form that has been saved, if it could be made.
	plan   *plan
	status int
}

// refused returns the form for showing what was typed again, beside what is wrong.
func (v *visit) refused(err error) form {
	r := refusal.Of(v.r, err, v.Logger)
	if r.Status != http.StatusUnprocessableEntity {
		r.Problems = problem.List{{Message: r.Message}}
	}
	f := form{Problems: r.Problems, status: r.Status}
	if r.Status == http.StatusPreconditionFailed {
		f.Conflict = v.conflict()
	}
	return f
}

// Failed reports that the server is at fault, and may have done the work before it failed.
func (f form) Failed() bool { return f.status >= http.StatusInternalServerError }

// A control is the data of the templates "input", "textarea", "select" and "checkbox".
type control struct {
	Name, Label, Value string
	Problem            string

	Help, Placeholder, Kind string
	Options                 []option
	Checked, Needed         bool
	// Suggest and Create are those of the control's [choices].
	Suggest, Create string
}

type option struct{ Value, Label string }

// Field returns the control for a path, with its problems.
func (f form) Field(path, label, value string) control {
	var messages []string
	for _, p := range f.Problems {
		if rest, ok := strings.CutPrefix(p.Path, path); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			messages = append(messages, p.Message)
		}
	}
	return control{Name: path, Label: label, Value: value, Problem: strings.Join(messages, "; ")}
}

// Checkbox is Field for a value that is on or off.
func (f form) Checkbox(path, label string, checked bool) control {
	c := f.Field(path, label, "on")
	c.Checked = checked
	return c
}

// Hint adds a line of guidance.
func (c control) Hint(text string) control { c.Help = text; return c }

// Example adds a placeholder.
func (c control) Example(text string) control { c.Placeholder = text; return c }

// Type sets an input's type.
func (c control) Type(kind string) control { c.Kind = kind; return c }

// Required marks the control as one that must be filled.
func (c control) Required() control { c.Needed = true; return c }

// Option adds a choice to a select.
func (c control) Option(value, label string) control {
	c.Options = append(slices.Clip(c.Options), option{value, label})
	return c
}

// Among adds choices that are their own labels. The present value is always one,
// so that saving a form cannot change what nobody touched.
func (c control) Among(values []string) control {
	for _, value := range values {
		c = c.Option(value, value)
	}
	if c.Value != "" && !slices.ContainsFunc(c.Options, func(o option) bool { return o.Value == c.Value }) {
		c = c.Option(c.Value, c.Value)
	}
	return c
}

// minuteLayout is how a datetime-local input writes a time. The Portal's are in UTC.
const minuteLayout = "2006-01-02T15:04"

// minute reads such an input. An empty one is the zero time.
func (v *visit) minute(name string, problems *problem.List) time.Time {
	if v.field(name) == "" {
		return time.Time{}
	}
	t, err := time.Parse(minuteLayout, v.field(name))
	if err != nil {
		problems.Addf(name, "must be a date and a time of day, such as 2030-01-31T17:00")
	}
	return t
}
