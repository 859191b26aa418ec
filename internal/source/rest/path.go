package rest

import (
	"errors"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var errOtherEndpoint = errors.New(`must not be empty, "." or "..": the request would reach another endpoint`)

// path fills in a path template, giving it in escaped form.
func (b *builder) path(template string) string {
	if !strings.Contains(template, "{") {
		return escapeLiteral(template)
	}
	segments := strings.Split(template, "/")
	for i, segment := range segments {
		segments[i] = b.segment(segment)
	}
	return strings.Join(segments, "/")
}

func (b *builder) segment(template string) string {
	var out, argument string
	known := len(b.problems)
	for {
		literal, name, rest, ok := cutVariable(template)
		out += escapeLiteral(literal)
		if !ok {
			break
		}
		p := pathParameter(b.binding, name)
		text, err := pathValue(p, b.argument(p.Argument), isReserved(name))
		b.problems.Add(p.Argument, err)
		out, argument, template = out+text, p.Argument, rest
	}
	// Harmless values can still add up to a dot segment, in "{a}{b}" or the label style.
	if argument != "" && len(b.problems) == known && isDotSegment(out) {
		b.problems.Add(argument, errOtherEndpoint)
	}
	return out
}

func pathValue(p mapping.Parameter, v value, reserved bool) (string, error) {
	if v == nil || v.isNull() {
		return "", errors.New("must have a value")
	}
	if reserved {
		return reservedValue(p, v)
	}
	text, err := expand(p.Name, p.Encoding, v, escape)
	if err == nil && (text == "" || text == ";" || isDotSegment(text)) {
		err = errOtherEndpoint
	}
	return text, err
}

// isReserved reports whether a variable is written as {+name}, which RFC 6570 calls reserved expansion.
func isReserved(variable string) bool { return strings.HasPrefix(variable, "+") }

var (
	errEndsPath = errors.New("must not contain ? or #, which would end the path; write them as %3F and %23 if they are part of a name")
	errSegment  = errors.New(`must not start or end with "/", nor have a part that is empty, "." or "..": the request would reach another endpoint`)
)

// reservedValue keeps a value's slashes and escapes. It does escape ";", after which some servers ignore the rest of a segment.
func reservedValue(p mapping.Parameter, v value) (string, error) {
	text, err := expand(p.Name, p.Encoding, v, func(s string) string { return escapeExcept(s, "/:@!$&'()*+,=?#") })
	switch {
	case err != nil:
		return "", err
	case strings.ContainsAny(text, "?#"):
		return "", errEndsPath
	}
	// A server may unescape the path before it resolves it, and so may a proxy in front of that.
	plain := strings.ReplaceAll(text, "%25", "%")
	plain = strings.NewReplacer("%2f", "/", "%5c", "/", "%2e", ".", "%3b", ";").Replace(strings.ToLower(plain))
	for segment := range strings.SplitSeq(plain, "/") {
		if name, _, _ := strings.Cut(segment, ";"); name == "" || isDotSegment(name) {
			return "", errSegment
		}
	}
	return text, nil
}

// fillsVariable reports whether a parameter fills a variable of the path. That of {+name} may have either name.
func fillsVariable(p mapping.Parameter, variable string) bool {
	return p.In == mapping.InPath && (p.Name == variable || isReserved(variable) && p.Name == variable[1:])
}

// pathParameter returns the parameter that fills a variable, or the zero value.
func pathParameter(binding *mapping.REST, variable string) mapping.Parameter {
	i := slices.IndexFunc(binding.Parameters, func(p mapping.Parameter) bool { return fillsVariable(p, variable) })
	if i < 0 {
		return mapping.Parameter{}
	}
	return binding.Parameters[i]
}

func isDotSegment(s string) bool { return s == "." || s == ".." }

// Variables returns the names in a path template's braces, each once.
func Variables(template string) []string {
	var names []string
	for {
		_, name, rest, ok := cutVariable(template)
		if !ok {
			return names
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		template = rest
	}
}

func cutVariable(template string) (literal, name, rest string, ok bool) {
	literal, rest, _ = strings.Cut(template, "{")
	if name, rest, ok = strings.Cut(rest, "}"); !ok {
		return template, "", "", false
	}
	return literal, name, rest, true
}
