package web

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A listSyntax is how several values are typed into one control. A line break always
// separates two. So do its characters, except within quotes or an LDAP name.
type listSyntax string

const (
	byCommas listSyntax = ","
	// byCommasOrSpaces is for scopes, which OAuth writes with spaces between them.
	byCommasOrSpaces listSyntax = ", "
)

// listHelp explains [byCommas].
const listHelp = `Separate values with commas or line breaks. Put one that holds a comma in quotes, as in "Sales, EMEA", unless it is an LDAP name.`

func listSetting(path, label string, field *[]string) setting {
	return byCommas.setting(path, label, field)
}

func scopesSetting(field *[]string) setting {
	return byCommasOrSpaces.setting("scopes", "Scopes", field)
}

func (l listSyntax) setting(path, label string, field *[]string) setting {
	return setting{
		control: control{Name: path, Label: label, Value: l.show(*field)}, Widget: "textarea",
		set: func(typed string) (err error) { *field, err = l.read(typed); return err },
	}
}

// show puts each value on a line, in quotes if it would otherwise be read as something else.
func (l listSyntax) show(values []string) string {
	lines := slices.Clone(values)
	for i, value := range values {
		if again, _ := l.read(value); !slices.Equal(again, []string{value}) {
			lines[i] = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
		}
	}
	return strings.Join(lines, "\n")
}

func (l listSyntax) read(typed string) (values []string, _ error) {
	for _, line := range filledLines(typed) {
		more, err := l.readLine(line)
		if err != nil {
			return nil, err
		}
		values = append(values, more...)
	}
	return values, nil
}

var (
	// ldapPart matches the start of one part of an LDAP name, such as "ou=".
	ldapPart = regexp.MustCompile(`^\s*[A-Za-z][\w-]*=`)
	escaped  = regexp.MustCompile(`\\.`)
)

func (l listSyntax) readLine(line string) (values []string, _ error) {
	parts, quoted := strings.Split(escaped.ReplaceAllString(line, ""), ","), strings.HasPrefix(line, `"`)
	switch {
	case isLDAPName(parts), !strings.ContainsAny(line, string(l)) && (!quoted || !strings.HasSuffix(line, `"`)):
		return []string{line}, nil
	case !quoted && len(parts) > 1 && slices.ContainsFunc(parts, ldapPart.MatchString):
		return nil, fmt.Errorf("%.80q may be one value or several; put each on a line of its own, or a single one in quotes", line)
	}
	r := csv.NewReader(strings.NewReader(line))
	if r.TrimLeadingSpace = true; l == byCommasOrSpaces && !strings.Contains(line, ",") {
		r.Comma = ' '
	}
	fields, err := r.Read()
	if err != nil {
		return nil, fmt.Errorf("%.80q has a stray quote; quotes go around a whole value, and one within it is written twice", line)
	}
	return filledLines(strings.Join(fields, "\n")), nil
}

// isLDAPName reports whether the parts between a line's commas make one name. If only some
// follow a space, that is likely to be where a second name begins.
func isLDAPName(parts []string) bool {
	return !slices.ContainsFunc(parts[1:], func(part string) bool {
		return !ldapPart.MatchString(part) || strings.HasPrefix(part, " ") != strings.HasPrefix(parts[1], " ")
	}) && ldapPart.MatchString(parts[0])
}
