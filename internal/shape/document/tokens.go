package document

import "strings"

// The library may hold all tokens within a pair of brackets at once, which takes several
// times as much as their nodes. So past the first fewTokens, each counts as heavyToken.
const fewTokens, heavyToken = 10_000, 4

// countTokens returns about how many tokens a YAML text has, of which a value is about two. It
// counts no further than past the limit. The offset is where it ended, or became unsure.
//
// The YAML library has no limit on the nodes that it makes, which take hundreds of bytes
// each. Counting punctuation is not enough, as a manifest may quote whole descriptions. So
// this follows the library's scanner just far enough to pass over scalars, and from
// anything that it is unsure of, it counts all that could begin a token.
func countTokens(text string, limit int) (tokens, offset int, sure bool) {
	c := tokenCounter{text: text, indents: []int{-1}, key: -1, fresh: true}
	for c.skipSpace(); c.at < len(text) && c.tokens <= limit && c.token(); {
		c.skipSpace()
	}
	offset, sure = c.at, c.at == len(text) || c.tokens > limit
	for ; c.at < len(text) && c.tokens <= limit; c.at++ {
		if strings.IndexByte(",[]{}:-?&*!'\"|>#%", text[c.at]) >= 0 || c.lineBreak(c.at) > 0 {
			c.tokens += 2 * heavyToken
		}
	}
	return c.tokens, offset, sure
}

type tokenCounter struct {
	text       string
	at, tokens int
	// line is where the present line starts, and fresh means that it has had no token.
	line  int
	fresh bool
	// indents are the columns of the open block collections, and flow counts the open brackets.
	indents []int
	flow    int
	// bracketed counts the tokens since the outermost of those.
	bracketed int
	// key is the column of what may turn out to be a key, or -1, and keyLine the line of the
	// last token outside brackets.
	key, keyLine int
	// last is the last token, if it was punctuation.
	last byte
}

// lineBreak returns the size of the line break at an offset, or 0.
func (c *tokenCounter) lineBreak(at int) int {
	switch rest := c.text[at:]; rest[0] {
	case '\n', '\r':
		return 1
	case 0xC2, 0xE2:
		for _, other := range [...]string{"\u0085", "\u2028", "\u2029"} {
			if strings.HasPrefix(rest, other) {
				return len(other)
			}
		}
	}
	return 0
}

func (c *tokenCounter) blank(at int) bool {
	return at >= len(c.text) || c.text[at] == ' ' || c.text[at] == '\t' || c.lineBreak(at) > 0
}

func (c *tokenCounter) oneOf(at int, chars string) bool {
	return at < len(c.text) && strings.IndexByte(chars, c.text[at]) >= 0
}

func (c *tokenCounter) indent() int { return c.indents[len(c.indents)-1] }

// advance passes one byte, or one line break.
func (c *tokenCounter) advance() {
	if size := c.lineBreak(c.at); size > 0 {
		c.at += size
		c.line = c.at
	} else {
		c.at++
	}
}

func (c *tokenCounter) skipLine() {
	for c.at < len(c.text) && c.lineBreak(c.at) == 0 {
		c.at++
	}
}

func (c *tokenCounter) skipBlanks() {
	for c.at < len(c.text) && c.blank(c.at) {
		c.advance()
	}
}

func (c *tokenCounter) skipSpace() {
	line := c.line
	for c.skipBlanks(); c.oneOf(c.at, "#"); c.skipBlanks() {
		c.tokens++ // The library keeps comments.
		c.skipLine()
	}
	c.fresh = c.fresh || c.line != line
}

func (c *tokenCounter) atDocumentMark() bool {
	rest := c.text[c.at:]
	return c.at == c.line && (strings.HasPrefix(rest, "---") || strings.HasPrefix(rest, "...")) && c.blank(c.at+3)
}

const brackets = ",[]{}"

// token passes one token, unless it is unsure of it.
func (c *tokenCounter) token() (sure bool) {
	char, column, last := c.text[c.at], c.at-c.line, c.last
	if c.flow == 0 && !c.place(column) || strings.HasPrefix(c.text[c.at:], "\ufeff") {
		return false
	}
	c.fresh, c.last = false, 0
	if c.bracketed++; c.flow == 0 {
		c.bracketed = 0
	}
	if c.tokens++; c.bracketed > fewTokens {
		c.tokens += heavyToken - 1
	}
	if char == '-' && last == '-' {
		c.tokens++ // The item before is empty, or a list.
	}
	switch {
	case c.atDocumentMark() || char == '%' && column == 0:
		if c.flow > 0 {
			return false
		}
		if c.indents, c.at = c.indents[:1], c.at+1; char == '%' {
			c.skipLine()
		} else {
			c.at += 2
		}
		c.tokens++
		return true
	case c.oneOf(c.at, "-?:") && c.blank(c.at+1), char == ':' && c.flow > 0 && c.separates(last):
		c.indicator(char, column)
		return true
	}
	if c.flow == 0 && c.key < 0 {
		c.key = column
	}
	return c.node(char)
}

// place closes the block collections that a token outside brackets is to the left of.
func (c *tokenCounter) place(column int) (sure bool) {
	if c.fresh {
		c.key, c.keyLine = -1, c.line
	}
	for c.indent() > column {
		c.indents = c.indents[:len(c.indents)-1]
	}
	return c.keyLine == c.line
}

// separates reports whether a colon in brackets, with no space after it, is no part of a scalar.
func (c *tokenCounter) separates(last byte) bool {
	return last != ',' && last != '[' && (last != ':' && last != '?' && last != '{' || c.oneOf(c.at+1, brackets))
}

// indicator passes what marks an item, a key or a value.
func (c *tokenCounter) indicator(char byte, column int) {
	if c.at, c.last = c.at+1, char; c.flow > 0 {
		return
	}
	if char == ':' && c.key >= 0 {
		column = c.key
		c.tokens-- // The key and the value count.
	}
	if c.key = -1; column > c.indent() {
		c.indents = append(c.indents, column)
		c.tokens++
	}
}

func (c *tokenCounter) node(char byte) (sure bool) {
	switch char {
	case '[', '{':
		c.at, c.last, c.flow = c.at+1, char, c.flow+1
	case ']', '}', ',':
		if c.flow == 0 {
			return false
		}
		if c.at, c.last = c.at+1, char; char != ',' {
			c.flow--
		}
	case '&', '*', '!':
		return c.name(char)
	case '|', '>':
		return c.flow == 0 && c.blockScalar()
	case '"', '\'':
		for c.at++; c.at < len(c.text) && (c.text[c.at] != char || char == '\'' && c.oneOf(c.at+1, "'")); c.advance() {
			if c.text[c.at] == char || char == '"' && c.text[c.at] == '\\' && c.at+1 < len(c.text) {
				c.at++
			}
		}
		c.at = min(c.at+1, len(c.text))
	default:
		return c.plainScalar()
	}
	return true
}

// name passes an anchor, an alias or a tag.
func (c *tokenCounter) name(char byte) (sure bool) {
	if char == '!' && c.oneOf(c.at+1, "<") {
		return false
	}
	for c.at++; !c.blank(c.at) && !c.oneOf(c.at, brackets); {
		c.at++
	}
	for char != '!' && c.text[c.at-1] == ':' {
		c.at--
	}
	return true
}

func (c *tokenCounter) plainScalar() (sure bool) {
	ends := func() bool {
		return c.blank(c.at) || c.text[c.at] == ':' && (c.blank(c.at+1) || c.flow > 0 && c.oneOf(c.at+1, ",]}")) ||
			c.flow > 0 && c.oneOf(c.at, brackets)
	}
	if ends() {
		return false
	}
	for {
		for !ends() {
			c.at++
		}
		end, line := c.at, c.line
		if c.skipBlanks(); ends() || c.atDocumentMark() || c.text[c.at] == '#' || c.flow == 0 && c.at-c.line <= c.indent() {
			c.at, c.line = end, line
			return true
		}
	}
}

// blockScalar passes the lines after | or > that are indented as far as the first, or as its header says.
func (c *tokenCounter) blockScalar() (sure bool) {
	if c.indent() < 0 {
		return false
	}
	indent, stated := c.indent()+1, false
	if digit := strings.TrimLeft(c.text[c.at+1:], "+-"); digit != "" && '1' <= digit[0] && digit[0] <= '9' {
		indent, stated = c.indent()+int(digit[0]-'0'), true
	}
	for c.skipLine(); c.at < len(c.text); c.skipLine() {
		end, line := c.at, c.line
		for c.advance(); c.oneOf(c.at, " "); {
			c.at++
		}
		if !stated {
			indent = max(indent, c.at-c.line)
		}
		if c.at < len(c.text) && c.lineBreak(c.at) == 0 {
			if stated = true; c.at-c.line < indent {
				c.at, c.line = end, line
				break
			}
		}
	}
	return true
}
