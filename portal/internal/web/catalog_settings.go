package web

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A setting ties a control to the part of an object that it edits.
type setting struct {
	control
	// Widget is the control's template, "ticks" for a set of options, "rows", or "fixed" for a value that is only shown.
	Widget string
	// Group is the heading of the card that the setting opens.
	Group, Lead string
	// For lists the values of the control "type" that have the setting. If empty, all do.
	For    []string
	Hidden bool
	Rows   []namedValue
	// RowPrefix begins the names of the rows' controls. No two settings of a form have the same.
	RowPrefix string

	// keepsSpace is set where space around the text is part of it.
	keepsSpace bool

	set     func(typed string) error
	setRows func(typed []namedValue) error
}

func (s setting) hint(text string) setting    { s.Help = text; return s }
func (s setting) example(text string) setting { s.Placeholder = text; return s }
func (s setting) required() setting           { s.Needed = true; return s }
func (s setting) untrimmed() setting          { s.keepsSpace = true; return s }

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
func choiceSetting(path, label string, field *string, none string, values choices) setting {
	s := textSetting(path, label, field)
	s.Widget, s.control = "select", s.Option("", none).From(values)
	return s
}

// offering makes a select of a setting, with the values of an enumeration.
func offering[S ~string](s setting, values []S, label func(S) string) setting {
	s.Widget = "select"
	for _, value := range values {
		s.control = s.Option(string(value), label(value))
	}
	return s
}

// optionalSwitchSetting offers nil, true and false, under these labels.
func optionalSwitchSetting(path, label string, field **bool, unset, on, off string) setting {
	s := setting{control: control{Name: path, Label: label}.Option("", unset).Option("true", on).Option("false", off), Widget: "select"}
	if *field != nil {
		s.Value = strconv.FormatBool(**field)
	}
	s.set = func(typed string) error {
		switch typed {
		case "":
			*field = nil
		case "true", "false":
			*field = new(typed == "true")
		default:
			return fmt.Errorf("%.40q is not a choice; use true or false", typed)
		}
		return nil
	}
	return s
}

func either(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}

func switchSetting(path, label string, field *bool) setting {
	return setting{
		control: control{Name: path, Label: label, Value: either(*field, "on", "")}, Widget: "checkbox",
		set: func(typed string) error { *field = typed != ""; return nil },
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

// numberSetting refuses other text as "not a" noun.
func numberSetting(path, label string, field *int, noun string) setting {
	s := setting{control: control{Name: path, Label: label}, Widget: "input"}
	if *field != 0 {
		s.Value = strconv.Itoa(*field)
	}
	s.set = func(typed string) error {
		n, err := strconv.Atoi(cmp.Or(typed, "0"))
		if err != nil {
			return fmt.Errorf("%.40q is not a %s; use digits alone", typed, noun)
		}
		*field = n
		return nil
	}
	return s
}

func durationSetting(path, label string, field *mapping.Duration) setting {
	s := setting{control: control{Name: path, Label: label}, Widget: "input"}
	if *field != 0 {
		s.Value = field.String()
	}
	s.set = func(typed string) error { return field.UnmarshalText([]byte(cmp.Or(typed, "0"))) }
	return s
}

// untouched reports whether typed is what a browser sends back for a control that was
// given shown. Such a value is left as it is stored, whatever the control made of it.
func untouched(widget, shown, typed string) bool { return typed == asSent(widget, shown) }

func asSent(widget, shown string) string {
	lineBreak := "\n"
	if widget == "input" {
		lineBreak = ""
	}
	return strings.TrimSpace(strings.NewReplacer("\r\n", lineBreak, "\r", lineBreak, "\n", lineBreak).Replace(shown))
}

// fill writes the form into the object behind the settings, which then hold what was typed.
func (v *visit) fill(settings []setting) error {
	var problems problem.List
	for i := range settings {
		s := &settings[i]
		if s.Widget == "fixed" {
			continue
		}
		if s.Widget == "rows" {
			if s.Rows = nil; s.appliesTo(v.field("type")) {
				s.Rows = v.namedValues(s, &problems)
			}
			problems.Add(s.Name, s.setRows(s.Rows))
			continue
		}
		typed := v.field(s.Name)
		if s.Widget == "ticks" {
			typed = strings.Join(v.r.Form[s.Name], "\n")
		}
		switch {
		case !s.appliesTo(v.field("type")):
			problems.Add(s.Name, s.set(""))
		case s.keepsSpace:
			typed = v.text(s.Name)
			problems.Add(s.Name, s.set(typed))
		case !untouched(s.Widget, s.Value, typed):
			problems.Add(s.Name, s.set(typed))
		}
		s.Value = typed
	}
	return problems.Err()
}

func (s setting) appliesTo(kind string) bool { return len(s.For) == 0 || slices.Contains(s.For, kind) }

// Cards returns the settings by group, ready to be shown with their problems.
func (f form) Cards(settings []setting) (cards [][]setting) {
	var kind string
	for _, s := range settings {
		if s.Name == "type" {
			kind = s.Value
		}
		s.Problem, s.Checked, s.Hidden = f.Field(s.Name, "", "").Problem, s.Value != "", !s.appliesTo(kind)
		if s.Group != "" || cards == nil {
			cards = append(cards, nil)
		}
		cards[len(cards)-1] = append(cards[len(cards)-1], s)
	}
	return cards
}
