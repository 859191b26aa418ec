package payloadlog

import (
	"bytes"
	"iter"
	"strings"
)

// Find yields the secrets that [Redactor.Redact] would replace in data, unescaped,
// and for a secret object, array or element each text and number in it. Given to
// [Rules.Values], they are also redacted where nothing else gives them away, as
// when a response repeats the password of its request.
//
// Secrets within secrets are yielded again, so in all they may be far longer than
// data. If that is not trusted, stop at a limit.
func (r Redactor) Find(data []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		f := finder{Redactor: r, yield: yield}
		f.search(data)
	}
}

// A finder is told of each secret that a scanner hides.
type finder struct {
	Redactor
	yield   func(string) bool
	stopped bool
	// within is the length of the secret that is itself being searched, or zero.
	within int
}

func (f *finder) search(data []byte) {
	s := scanner{Redactor: f.Redactor, data: data, found: new(spans), finder: f}
	s.document()
}

// hidden yields the secret at data[start:end], and its parts. A nil finder does nothing.
func (f *finder) hidden(data []byte, start, end int) {
	if f == nil || f.stopped || end-start == f.within {
		return
	}
	text := data[start:end]
	f.text(text)
	if isQuote(at(data, start-1)) && bytes.IndexByte(text, '\\') >= 0 {
		text = unquote(text) // First, since in JSON what looks like an entity is none.
		f.text(text)
	}
	switch first := at(text, skip(text, 0, space)); {
	case bytes.HasSuffix(data[:start], []byte("://")):
		_, password, _ := bytes.Cut(text, []byte(":"))
		f.text(password)
	case first == '{' || first == '[':
		f.jsonTexts(text)
	case first == '<':
		f.xmlTexts(text)
	}
}

// text yields a secret at each step of unescaping it, since any may be the last.
func (f *finder) text(text []byte) {
	// A secret may hold another, as "Bearer …" and a connection string do.
	if f.within == 0 && len(text) > 0 && !f.stopped {
		f.within = len(text)
		f.search(text)
		f.within = 0
	}
	for layer := 0; layer <= maxLayers && !f.stopped; layer++ {
		switch value := strings.TrimSpace(string(text)); value {
		case "", marker, "true", "false", "null": // These give nothing away.
		default:
			f.stopped = !f.yield(value)
		}
		e, found := outermost(text)
		if !found {
			return
		}
		text, _ = e.decode(text)
	}
}

// jsonTexts yields the strings and numbers of JSON, but not its names.
func (f *finder) jsonTexts(b []byte) {
	for i := 0; i < len(b); i++ {
		switch c := b[i]; {
		case isQuote(c):
			closing := closingQuote(b, i)
			if at(b, skip(b, closing+1, space)) != ':' {
				f.text(unquote(b[i+1 : closing]))
			}
			i = closing
		case (c == '-' || isDigit(c)) && !is(at(b, i-1), alnum):
			end := literalEnd(b, i)
			f.text(b[i:end])
			i = end - 1
		}
	}
}

// xmlTexts yields what stands between tags, and in CDATA sections.
func (f *finder) xmlTexts(b []byte) {
	const open, end = "<![CDATA[", "]]>"
	for i := 0; i < len(b); {
		switch {
		case hasPrefix(b[i:], open):
			next := past(b, i, end)
			f.text(bytes.TrimSuffix(b[i+len(open):next], []byte(end)))
			i = next
		case b[i] == '<':
			i = past(b, i, ">")
		default:
			text := upTo(b[i:], "<")
			f.text(text)
			i += len(text)
		}
	}
}
