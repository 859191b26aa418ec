package dom

import (
	"fmt"
	"regexp"
	"strings"
)

// maxAdded bounds what entities and default attributes add to a description, and
// maxEntityDepth the entities within one another.
const maxAdded, maxEntityDepth = 4 << 20, 32

const reference = `&([^\s#&;<>"']+);`

var (
	// piece is a start tag, a reference, or what holds neither though it may seem to.
	piece = regexp.MustCompile(`(?s)` + comment + `|<!\[CDATA\[.*?(?:\]\]>|$)|` + reference +
		`|<([^\s<>/!?]+)((?:\s+[^\s<>=/]+\s*=\s*(?:"[^"<]*"|'[^'<]*'))*)`)
	attribute       = regexp.MustCompile(`([^\s=]+)\s*=\s*(?:` + quoted + `)`)
	entityReference = regexp.MustCompile(reference)

	// withinQuotes keeps an entity's text from ending the attribute that it is used in.
	withinQuotes = strings.NewReplacer(`"`, "&quot;", `'`, "&apos;", "\r\n", " ", "\n", " ", "\t", " ")
)

func predefined(entity string) bool {
	return entity == "lt" || entity == "gt" || entity == "amp" || entity == "apos" || entity == "quot"
}

func (d *doctype) add(bytes int) error {
	if *d.added += bytes; *d.added > maxAdded {
		return fmt.Errorf("the entities and default attributes of the DOCTYPE expand to more than %d MiB", maxAdded>>20)
	}
	return nil
}

// replacement returns an entity's text, for a use within so many others.
func (d *doctype) replacement(entity string, depth int) (string, error) {
	text := d.entities[entity]
	switch {
	case text == nil:
		return "", fmt.Errorf("the DOCTYPE does not hold the text of the entity %.100q, and nothing is fetched: write it out", entity)
	case depth >= maxEntityDepth:
		return "", fmt.Errorf("the entity %.100q of the DOCTYPE holds itself, or entities nest more than %d deep", entity, maxEntityDepth)
	}
	return *text, d.add(len(entity) + len(*text))
}

// content writes elements and text with their entities and default attributes.
func (d *doctype) content(out *strings.Builder, text string, depth int) (err error) {
	for m := piece.FindStringSubmatchIndex(text); m != nil && err == nil; m = piece.FindStringSubmatchIndex(text) {
		switch {
		case m[2] >= 0 && !predefined(text[m[2]:m[3]]):
			out.WriteString(text[:m[0]])
			var inner string
			if inner, err = d.replacement(text[m[2]:m[3]], depth); err == nil {
				err = d.content(out, inner, depth+1)
			}
		case m[4] >= 0:
			out.WriteString(text[:m[5]])
			err = d.attributes(out, text[m[4]:m[5]], text[m[6]:m[7]], depth)
		default:
			out.WriteString(text[:m[1]])
		}
		text = text[m[1]:]
	}
	out.WriteString(text)
	return err
}

// attributes writes those that a start tag gives, and the defaults of the others.
func (d *doctype) attributes(out *strings.Builder, element, given string, depth int) error {
	if err := d.values(out, given, depth); err != nil || d.defaults[element] == nil {
		return err
	}
	has := map[string]bool{}
	for _, m := range attribute.FindAllStringSubmatch(given, -1) {
		has[m[1]] = true
	}
	for _, a := range d.defaults[element] {
		err := d.add(len(a.name) + len(a.value))
		if err == nil && !has[a.name] {
			has[a.name], err = true, d.values(out, " "+a.name+"="+a.value, depth)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// values is content for attributes.
func (d *doctype) values(out *strings.Builder, text string, depth int) error {
	written := 0
	for _, m := range entityReference.FindAllStringSubmatchIndex(text, -1) {
		if entity := text[m[2]:m[3]]; !predefined(entity) {
			out.WriteString(text[written:m[0]])
			inner, err := d.replacement(entity, depth)
			if err == nil {
				err = d.values(out, withinQuotes.Replace(inner), depth+1)
			}
			if written = m[1]; err != nil {
				return err
			}
		}
	}
	out.WriteString(text[written:])
	return nil
}
