package web

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// A setting ties a control to the part of an object that it edits.
type setting struct {
	control
	// Widget is the control's template, or "ticks" for a set of options.
	Widget string
	// Group is the heading of the card that the setting opens.
	Group, Lead string
	// For lists the values of the control "type" that have the setting. If empty, all do.
	For    []string
	Ticked map[string]bool
	Hidden bool

	set func(typed string) error
}

func (s setting) hint(text string) setting    { s.Help = text; return s }
func (s setting) example(text string) setting { s.Placeholder = text; return s }
func (s setting) required() setting           { s.Needed = true; return s }

func (s setting) opens(group, lead string) setting { s.Group, s.Lead = group, lead; return s }

func textSetting[S ~string](path, label string, field *S) setting {
	return setting{
		control: control{Name: path, Label: label, Value: string(*field)}, Widget: "input",
		set: func(typed string) error { *field = S(typed); return nil },
	}
}

func proseSetting(path, label string, field *string) setting {
	s := textSetting(path, label, field)
	s.Widget = "textarea"
	return s
}

// choiceSetting offers values, and "" under the label none.
func choiceSetting(path, label string, field *string, none string, values []string) setting {
	s := textSetting(path, label, field)
	s.Widget, s.control = "select", s.Option("", none).Among(values)
	return s
}

func switchSetting(path, label string, field *bool) setting {
	s := setting{
		control: control{Name: path, Label: label}, Widget: "checkbox",
		set: func(typed string) error { *field = typed != ""; return nil },
	}
	if *field {
		s.Value = "on"
	}
	return s
}

// listSetting has a value on each line, since a group's name may hold commas and spaces.
func listSetting(path, label string, field *[]string) setting {
	return setting{
		control: control{Name: path, Label: label, Value: strings.Join(*field, "\n")}, Widget: "textarea",
		set: func(typed string) error { *field = filledLines(typed); return nil },
	}
}

// wordsSetting is for values that hold neither commas nor spaces.
func wordsSetting(path, label string, field *[]string) setting {
	return setting{
		control: control{Name: path, Label: label, Value: strings.Join(*field, " ")}, Widget: "input",
		set: func(typed string) error { *field = strings.Fields(strings.ReplaceAll(typed, ",", " ")); return nil },
	}
}

func filledLines(text string) (filled []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			filled = append(filled, line)
		}
	}
	return filled
}

// readPairs reads lines of the form "name = value".
func readPairs(text string, add func(name, value string) error) error {
	var problems problem.List
	for i, line := range filledLines(text) {
		name, value, ok := strings.Cut(line, "=")
		if !ok {
			problems.Addf("", "line %d must have the form name = value", i+1)
			continue
		}
		problems.Add("", add(strings.TrimSpace(name), strings.TrimSpace(value)))
	}
	return problems.Err()
}

// untouched reports whether typed is what a browser sends back for a control that was
// given shown. Such a value is left as it is stored, whatever the control made of it.
func untouched(widget, shown, typed string) bool {
	lineBreak := "\n"
	if widget == "input" {
		lineBreak = ""
	}
	return typed == strings.TrimSpace(strings.NewReplacer("\r\n", lineBreak, "\r", lineBreak, "\n", lineBreak).Replace(shown))
}

// fill writes the form into the object behind the settings, which then hold what was typed.
func (v *visit) fill(settings []setting) error {
	var problems problem.List
	for i := range settings {
		s := &settings[i]
		typed := v.field(s.Name)
		if s.Widget == "ticks" {
			typed = strings.Join(v.r.Form[s.Name], "\n")
		}
		switch {
		case !s.appliesTo(v.field("type")):
			problems.Add(s.Name, s.set(""))
		case !untouched(s.Widget, s.Value, typed):
			problems.Add(s.Name, s.set(typed))
		}
		s.Value = typed
	}
	return problems.Err()
}

func (s setting) appliesTo(kind string) bool { return len(s.For) == 0 || slices.Contains(s.For, kind) }

// Cards returns the settings by group, ready to be shown with their problems.
func (f catalogForm) Cards(settings []setting) (cards [][]setting) {
	var kind string
	for _, s := range settings {
		if s.Name == "type" {
			kind = s.Value
		}
		s.Problem, s.Checked, s.Hidden = f.Field(s.Name, "", "").Problem, s.Value != "", !s.appliesTo(kind)
		if s.Widget == "ticks" {
			s.Ticked = map[string]bool{}
			for _, value := range filledLines(s.Value) {
				s.Ticked[value] = true
			}
		}
		if s.Group != "" || cards == nil {
			cards = append(cards, nil)
		}
		cards[len(cards)-1] = append(cards[len(cards)-1], s)
	}
	return cards
}
