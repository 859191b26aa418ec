package dom

import (
	"errors"
	"html"
	"regexp"
	"strings"
)

const (
	quoted  = `"[^"]*"|'[^']*'`
	comment = `<!--.*?(?:-->|$)|<\?.*?(?:\?>|$)` // or a processing instruction
)

var (
	// prolog is what may stand before a DOCTYPE, and opening a DOCTYPE up to its declarations.
	prolog  = regexp.MustCompile(`(?s)^(?:\s+|` + comment + `)*`)
	opening = regexp.MustCompile(`^<!DOCTYPE\s+([^\s\[>]+)(?:[^"'\[>]|` + quoted + `)*([\[>])`)
	closing = regexp.MustCompile(`^\]\s*>`)
	// markup is one part of the declarations, and word one part of a declaration.
	markup = regexp.MustCompile(`(?s)^(?:\s+|` + comment + `|%([^\s;]+);|<!([A-Z]+)((?:[^"'>]|` + quoted + `)*)>)`)
	word   = regexp.MustCompile(quoted + `|\([^)]*\)?|[^\s"'(]+`)

	characterReference = regexp.MustCompile(`&#(?:\d+|x[[:xdigit:]]+);`)
)

// A doctype is what a file's DOCTYPE declares itself. An external DTD is never read.
type doctype struct {
	// entities holds replacement texts by name, with a % before that of a parameter
	// entity. An external entity has none.
	entities map[string]*string
	// defaults holds attributes by their element's name, both as they are written.
	defaults map[string][]defaultAttribute
	// added counts the bytes that entities and defaults have added to the description.
	added *int
}

// A defaultAttribute's value is in its quotes.
type defaultAttribute struct{ name, value string }

var errDoctype = errors.New("the DOCTYPE is not well formed")

// withoutDoctype returns a file that means the same and has no DOCTYPE.
func withoutDoctype(text string, added *int) (string, error) {
	start := len(prolog.FindString(text))
	m := opening.FindStringSubmatch(text[start:])
	if m == nil || strings.EqualFold(m[1], "html") {
		return text, nil
	}
	d, rest := &doctype{map[string]*string{}, map[string][]defaultAttribute{}, added}, text[start+len(m[0]):]
	if m[2] == "[" {
		var err error
		if rest, err = d.declare(rest, 0); err != nil {
			return "", err
		}
		end := closing.FindString(rest)
		if rest = rest[len(end):]; end == "" {
			return "", errDoctype
		}
	}
	var out strings.Builder
	// Lines keep their numbers.
	out.WriteString(text[:start] + strings.Repeat("\n", strings.Count(text[start:len(text)-len(rest)], "\n")))
	err := d.content(&out, rest, 0)
	return out.String(), err
}

// declare takes in the declarations with which a text starts, and returns what follows them.
func (d *doctype) declare(text string, depth int) (rest string, _ error) {
	for m := markup.FindStringSubmatch(text); m != nil; m = markup.FindStringSubmatch(text) {
		text = text[len(m[0]):]
		switch parameter, keyword, words := "%"+m[1], m[2], word.FindAllString(m[3], -1); {
		case keyword == "ENTITY":
			d.declareEntity(words)
		case keyword == "ATTLIST" && len(words) > 0:
			d.declareAttributes(words[0], words[1:])
		case d.entities[parameter] != nil:
			more, err := d.replacement(parameter, depth)
			if err == nil {
				more, err = d.declare(more, depth+1)
			}
			if err != nil {
				return "", err
			} else if more != "" {
				return "", errDoctype
			}
		}
	}
	return text, nil
}

// declareEntity keeps the first declaration of a name, as XML does.
func (d *doctype) declareEntity(words []string) {
	if len(words) > 2 && words[0] == "%" {
		words = append([]string{"%" + words[1]}, words[2:]...)
	}
	if len(words) < 2 {
		return
	}
	if _, declared := d.entities[words[0]]; declared {
		return
	}
	d.entities[words[0]] = nil
	if value := words[1]; isQuoted(value) {
		d.entities[words[0]] = new(characterReference.ReplaceAllStringFunc(value[1:len(value)-1], html.UnescapeString))
	}
}

// declareAttributes reads definitions of a name, a type and a default. Each ends with
// #REQUIRED, #IMPLIED or a value.
func (d *doctype) declareAttributes(element string, words []string) {
	name := ""
	for _, w := range words {
		switch {
		case name == "":
			name = w
		case isQuoted(w):
			d.defaults[element], name = append(d.defaults[element], defaultAttribute{name, w}), ""
		case w == "#REQUIRED" || w == "#IMPLIED":
			name = ""
		}
	}
}

func isQuoted(word string) bool { return word[0] == '"' || word[0] == '\'' }
