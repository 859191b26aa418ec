package wsdl

import (
	"encoding/json"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/xsd"
)

// Pieces of the lexical forms of dates and times.
const (
	year  = `-?\d{4,}`
	month = `(0[1-9]|1[0-2])`
	day   = `(0[1-9]|[12]\d|3[01])`
	date  = year + "-" + month + "-" + day
	clock = `([01]\d|2[0-4]):[0-5]\d:[0-5]\d(\.\d+)?`
	zone  = `(Z|[+-]\d\d:\d\d)?`

	seconds   = `\d+(\.\d+)?S`
	hoursOn   = `T(\d+H(\d+M)?(` + seconds + `)?|\d+M(` + seconds + `)?|` + seconds + `)`
	yearsOn   = `(\d+Y(\d+M)?(\d+D)?|\d+M(\d+D)?|\d+D)`
	duration  = `-?P(` + yearsOn + `(` + hoursOn + `)?|` + hoursOn + `)`
	base64Run = `[A-Za-z0-9+/\s]*=?\s*=?\s*`
)

// integerBounds holds the types of whole numbers. An empty bound is none.
var integerBounds = map[string]struct{ least, most json.Number }{
	"integer":            {"", ""},
	"nonPositiveInteger": {"", "0"},
	"negativeInteger":    {"", "-1"},
	"nonNegativeInteger": {"0", ""},
	"positiveInteger":    {"1", ""},
	"long":               {"-9223372036854775808", "9223372036854775807"},
	"int":                {"-2147483648", "2147483647"},
	"short":              {"-32768", "32767"},
	"byte":               {"-128", "127"},
	"unsignedLong":       {"0", "18446744073709551615"},
	"unsignedInt":        {"0", "4294967295"},
	"unsignedShort":      {"0", "65535"},
	"unsignedByte":       {"0", "255"},
}

// builtin returns the kind and a new schema of one of XML Schema's atomic types.
func builtin(name string) (soap.Kind, *schema) {
	if bounds, ok := integerBounds[name]; ok {
		return soap.Integer, &schema{Type: "integer", Minimum: bounds.least, Maximum: bounds.most}
	}
	text := func(format, pattern, example string) (soap.Kind, *schema) {
		s := &schema{Type: "string", Format: format, Pattern: "^" + pattern + "$"}
		if example != "" {
			s.Description = "Such as " + example + "."
		}
		return soap.String, s
	}
	switch name {
	case "boolean":
		return soap.Boolean, &schema{Type: "boolean"}
	case "decimal":
		return soap.Decimal, &schema{Type: "number"}
	case "float", "double":
		return soap.Float, &schema{Type: "number"}
	case "dateTime":
		return text("date-time", date+"T"+clock+zone, "")
	case "date":
		return text("date", date+zone, "")
	case "time":
		return text("time", clock+zone, "")
	case "duration":
		return text("duration", duration, "P1DT2H30M")
	case "gYearMonth":
		return text("", year+"-"+month+zone, "2024-05")
	case "gYear":
		return text("", year+zone, "2024")
	case "gMonthDay":
		return text("", "--"+month+"-"+day+zone, "--05-31")
	case "gMonth":
		return text("", "--"+month+zone, "--05")
	case "gDay":
		return text("", "---"+day+zone, "---31")
	case "language":
		return text("", `[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*`, "en-GB")
	case "NMTOKEN":
		return text("", `[^\x00-,/;-@\[-^\x60{-\x7F]+`, "")
	case "Name":
		return text("", `[^\x00-9;-@\[-^\x60{-\x7F][^\x00-,/;-@\[-^\x60{-\x7F]*`, "")
	case "NCName", "ID", "IDREF", "ENTITY":
		return text("", `[^\x00-@\[-^\x60{-\x7F][^\x00-,/:-@\[-^\x60{-\x7F]*`, "")
	case "base64Binary":
		return soap.String, &schema{Type: "string", ContentEncoding: "base64", Pattern: "^" + base64Run + "$"}
	case "hexBinary":
		return soap.String, &schema{Type: "string", ContentEncoding: "base16", Pattern: `^([0-9A-Fa-f]{2})*$`}
	case xsd.SwaRef.Local:
		return soap.String, &schema{Type: "string", Description: "In a result, an attachment: its text if it is text, and else base64."}
	case "QName":
		return soap.QName, &schema{Type: "string", Description: `An XML name, as "{namespace}name".`}
	}
	return soap.String, &schema{Type: "string"}
}
