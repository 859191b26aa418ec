package wsdl

import (
	"cmp"
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/xsd"
)

// kindOf returns the kind of a simple type's values, or of a list's items.
func kindOf(t *xsd.Simple) soap.Kind {
	switch {
	case t.Item != nil:
		return kindOf(t.Item)
	case t.Members != nil:
		kind := kindOf(t.Members[0])
		for _, member := range t.Members[1:] {
			other := kindOf(member)
			if isNumeric(kind) && isNumeric(other) && kind != other {
				kind = soap.Decimal
			} else if kind != other {
				return soap.String
			}
		}
		if slices.ContainsFunc(t.Members, func(member *xsd.Simple) bool { return member.Item != nil }) {
			return soap.String
		}
		return kind
	case t.Builtin == "boolean" && (!matches(t, "true") || !matches(t, "false")):
		// A pattern such as 0|1 rules out the words that a boolean is written as.
		return soap.String
	}
	kind, _ := builtin(t.Builtin)
	return kind
}

func isNumeric(k soap.Kind) bool { return k == soap.Integer || k == soap.Decimal || k == soap.Float }

// matches reports whether text passes those of a type's patterns that can be checked.
func matches(t *xsd.Simple, text string) bool {
	return !slices.ContainsFunc(t.Patterns, func(facet string) bool {
		pattern, ok := xsd.Pattern(facet)
		return ok && !regexp.MustCompile(pattern).MatchString(text)
	})
}

func mayBeEmpty(t *xsd.Simple) bool {
	free := slices.Contains([]string{"string", "normalizedString", "token", "anyURI", "anySimpleType", "base64Binary", "hexBinary", "swaRef"}, t.Builtin)
	return (free || t.Item != nil) && (t.Enumeration == nil || slices.Contains(t.Enumeration, "")) &&
		cmp.Or(t.Facets["length"], t.Facets["minLength"], "0") == "0" && matches(t, "")
}

// weight estimates the cost of a type's schema, in bytes. Patterns are compiled, so they weigh more.
func weight(t *xsd.Simple) int {
	if t == nil {
		return 0
	}
	sum := 20 + weight(t.Item)
	for _, value := range t.Enumeration {
		sum += len(value) + 3
	}
	for _, value := range t.Facets {
		sum += len(value)
	}
	for _, pattern := range t.Patterns {
		sum += 10 * (len(pattern) + 10)
	}
	for _, member := range t.Members {
		sum += weight(member)
	}
	return sum
}

func simpleSchema(t *xsd.Simple) *schema {
	kind := kindOf(t)
	var s *schema
	switch {
	case t.Item != nil:
		s = &schema{Type: "array", Items: simpleSchema(t.Item)}
		if s.Items.Type == "string" && s.Items.Pattern == "" && s.Items.Enum == nil {
			s.Items.Pattern = `^\S+$`
		}
		s.MinItems, s.MaxItems = lengths(t)
	case t.Members != nil:
		_, s = builtin(string(kind))
		s = &schema{Type: s.Type}
		for _, member := range t.Members {
			s.AnyOf = append(s.AnyOf, memberOfUnion(member, kind))
		}
	case t.Builtin == "boolean" && kind == soap.String:
		s = &schema{Type: "string"}
	default:
		_, s = builtin(t.Builtin)
		restrictLength(s, t)
		restrictRange(s, t)
	}
	seen := map[string]bool{}
	for _, text := range t.Enumeration {
		if value := literal(t, text); value != nil && !seen[string(value)] {
			seen[string(value)], s.Enum = true, append(s.Enum, value)
		}
	}
	if s.Enum != nil {
		return &schema{Type: s.Type, Enum: s.Enum}
	}
	for _, facet := range t.Patterns {
		switch pattern, ok := xsd.Pattern(facet); {
		case s.Type == "boolean":
		case !ok || s.Type != "string" || kind == soap.QName:
			s.describe("Its text must match the XML Schema pattern " + facet)
		case s.Pattern == "":
			s.Pattern = pattern
		default:
			s.AllOf = append(s.AllOf, &schema{Pattern: pattern})
		}
	}
	return s
}

// memberOfUnion describes a member as text, if the members share no other JSON type.
func memberOfUnion(t *xsd.Simple, union soap.Kind) *schema {
	s := simpleSchema(t)
	if union != soap.String || s.Type == "string" {
		return s
	}
	text := &schema{Type: "string"}
	for _, value := range t.Enumeration {
		text.Enum = append(text.Enum, quote(value))
	}
	switch {
	case text.Enum != nil:
	case s.Type == "boolean":
		text.Pattern = `^(true|false|1|0)$`
	case s.Type == "integer" && s.Minimum != "" && compare(s.Minimum, "0") >= 0:
		text.Pattern = `^\d+$`
	case s.Type == "integer":
		text.Pattern = `^[+-]?\d+$`
	case s.Type == "number":
		text.Pattern = `^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`
	default:
		text.describe("Values between spaces.")
	}
	if text.Enum == nil && s.Minimum != "" && s.Maximum != "" {
		text.describe("From " + string(s.Minimum) + " to " + string(s.Maximum) + ".")
	}
	return text
}

func lengths(t *xsd.Simple) (least int64, most *int64) {
	if n, err := strconv.ParseInt(cmp.Or(t.Facets["length"], t.Facets["minLength"]), 10, 32); err == nil && n >= 0 {
		least = n
	}
	if n, err := strconv.ParseInt(cmp.Or(t.Facets["length"], t.Facets["maxLength"]), 10, 32); err == nil && n >= 0 {
		most = &n
	}
	return least, most
}

func restrictLength(s *schema, t *xsd.Simple) {
	if s.Type != "string" || t.Builtin == "QName" {
		return
	}
	// The length of binary data is in bytes.
	characters := func(n int64) int64 {
		switch t.Builtin {
		case "hexBinary":
			return 2 * n
		case "base64Binary":
			return (n + 2) / 3 * 4
		}
		return n
	}
	least, most := lengths(t)
	if s.MinLength = characters(least); most != nil {
		s.MaxLength = new(characters(*most))
	}
}

func restrictRange(s *schema, t *xsd.Simple) {
	numeric := s.Type == "integer" || s.Type == "number"
	for _, bound := range []struct {
		facet, words string
		keyword      *json.Number
	}{
		{"minInclusive", "At least ", &s.Minimum}, {"minExclusive", "After ", &s.ExclusiveMinimum},
		{"maxInclusive", "At most ", &s.Maximum}, {"maxExclusive", "Before ", &s.ExclusiveMaximum},
	} {
		if text := t.Facets[bound.facet]; numeric {
			*bound.keyword = cmp.Or(number(text), *bound.keyword)
		} else if text != "" {
			s.describe(bound.words + text + ".")
		}
	}
	if digits, err := strconv.Atoi(t.Facets["totalDigits"]); err == nil && numeric && 0 < digits && digits <= maxDigits {
		nines := json.Number(strings.Repeat("9", digits))
		if s.Maximum == "" || compare(nines, s.Maximum) < 0 {
			s.Maximum = nines
		}
		if s.Minimum == "" || compare("-"+nines, s.Minimum) > 0 {
			s.Minimum = "-" + nines
		}
		if s.Type == "number" {
			s.describe("At most " + strconv.Itoa(digits) + " digits.")
		}
	}
	if places := t.Facets["fractionDigits"]; s.Type == "number" && places == "0" {
		s.Type = "integer"
	} else if s.Type == "number" && places != "" {
		s.describe("At most " + places + " decimal places.")
	}
}

// literal returns the JSON for a value that a schema gives, or nil if there is none.
func literal(t *xsd.Simple, text string) json.RawMessage {
	switch kind := kindOf(t); {
	case t.Item != nil:
		items := []json.RawMessage{}
		for word := range strings.FieldsSeq(text) {
			items = append(items, literal(t.Item, word))
		}
		list, _ := json.Marshal(items) // Each item is JSON, or nil for null.
		return list
	case isNumeric(kind):
		if n := number(text); n != "" {
			return json.RawMessage(n)
		}
		return nil
	case kind == soap.Boolean:
		text = strings.TrimSpace(text)
		return strconv.AppendBool(nil, text == "true" || text == "1")
	}
	return quote(text)
}

const maxDigits = 100

var numeral = regexp.MustCompile(`^(?:\+|(-))?0*(\d*)(?:\.(\d*?)0*)?([eE][+-]?(?:\d\d?|[0-3]\d\d))?$`)

// number rewrites a numeral such as +01.50 as JSON, with all its digits. It
// returns "" for anything else.
func number(text string) json.Number {
	text = strings.TrimSpace(text)
	if len(text) > 2*maxDigits || !strings.ContainsAny(text, "0123456789") {
		return ""
	}
	m := numeral.FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	return json.Number(m[1] + strings.TrimSuffix(cmp.Or(m[2], "0")+"."+m[3], ".") + m[4])
}

func compare(a, b json.Number) int {
	x, _ := new(big.Rat).SetString(string(a))
	y, _ := new(big.Rat).SetString(string(b))
	return x.Cmp(y)
}
