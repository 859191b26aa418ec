package main

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// The API that every server fronts has one search endpoint for each collection of
// orders. This file writes it under the backend's own field names.

const (
	backendToken = "c2VydmljZS10b2tlbi1mb3ItdGhlLWJhY2tlbmQ"
	// usualBody is the size of a response in bytes, unless a scenario is about size.
	usualBody = 1000

	arguments = `{"cust_no":"C-104233","qry_txt":"replacement filters for the east warehouse","sts_cd":["open","shipped"],` +
		`"dt_rng":{"from_dt":"2026-01-01","to_dt":"2026-03-31"},"min_amt":25.5,"max_rows":20}`
)

// A Variant is how a catalog's tools are described.
type Variant string

const (
	// usual tools have input schemas of 1.5 KB, and share their rules and their output schema.
	usual Variant = ""
	// small and large tools have input schemas of 300 bytes and 5 KB. They are only listed.
	small Variant = "small"
	large Variant = "large"
	// varied tools are usual ones, but no two have the same output schema, or rename a field alike.
	varied Variant = "varied"
)

// A tool is the place of one tool in a catalog.
type tool struct {
	tenant, set, index int
	variant            Variant
}

func tenantName(n int) string { return fmt.Sprintf("tenant%03d", n) }
func setName(n int) string    { return fmt.Sprintf("set%03d", n) }

func (t tool) key() string  { return fmt.Sprintf("search%03d", t.index) }
func (t tool) name() string { return setName(t.set) + "-" + t.key() }
func (t tool) path() string { return "/collections/" + t.collection() + "/search" }

func (t tool) collection() string { return fmt.Sprintf("c%03d-%03d-%03d", t.tenant, t.set, t.index) }

func (t tool) description() string {
	return "Search the orders of collection " + t.collection() + " by customer, text, status and date. The newest come first."
}

// suffix ends each name that the tool's rules give.
func (t tool) suffix() string {
	if t.variant != varied {
		return ""
	}
	return "_" + strconv.FormatInt(int64((t.tenant*1000+t.set)*1000+t.index), 36)
}

// inputSchema is that of no other tool, even without the annotations.
func (t tool) inputSchema() string {
	if t.variant == small {
		return fmt.Sprintf(`{"type":"object","properties":{`+
			`"cust_no":{"type":"string","description":"The number of the customer in collection %s."},`+
			`"qry_txt":{"type":"string","maxLength":%d,"description":"Words to look for."},`+
			`"max_rows":{"type":"integer","minimum":1,"maximum":200}},"required":["cust_no"]}`, t.collection(), 200+t.index)
	}
	var more strings.Builder
	for n := 0; t.variant == large && more.Len() < 3500; n++ {
		fmt.Fprintf(&more, `,"label%02d":{"type":"string","maxLength":%d,"description":"Keep the orders whose label number %[1]d in %[3]s has this value."}`, n, 40+n, t.collection())
	}
	return fmt.Sprintf(`{"type":"object","properties":{`+
		`"cust_no":{"type":"string","pattern":"^C-[0-9]{6}$","description":"The number of the customer in collection %[1]s, as printed on each invoice."},`+
		`"qry_txt":{"type":"string","minLength":1,"maxLength":%[2]d,"description":"Words to look for in the lines and notes of an order. All of them must occur, in any letter case."},`+
		`"sts_cd":{"type":"array","maxItems":5,"items":{"type":"string","enum":["open","packed","shipped","returned","held-%[1]s"]},"description":"Keep the orders in any of these states. The default is every state."},`+
		`"dt_rng":{"type":"object","description":"The days on which the orders were placed, with both ends included.","properties":{`+
		`"from_dt":{"type":"string","format":"date","description":"The first day."},`+
		`"to_dt":{"type":"string","format":"date","description":"The last day."}},"required":["from_dt"],"additionalProperties":false},`+
		`"min_amt":{"type":"number","minimum":0,"description":"The least total of an order, in its own currency and with tax included."},`+
		`"max_rows":{"type":"integer","minimum":1,"maximum":200,"description":"The most orders to return from %[1]s in one page."},`+
		`"sort":{"type":"string","enum":["newest","oldest","largest"],"description":"The order of the results."},`+
		`"archived":{"type":"boolean","description":"Also search the orders that were closed more than two years ago."},`+
		`"cursor":{"type":"string","maxLength":256,"description":"Where the previous page ended. Leave it out for the first page."}`+
		`%[3]s},"required":["cust_no","qry_txt"]}`, t.collection(), 200+t.index, &more)
}

func (t tool) outputSchema() string {
	return `{"type":"object","properties":{"coll_id":{"type":"string"},"upd_ts":{"type":"string"},"has_more":{"type":"boolean"},` +
		`"ord_lst":{"type":"array","items":{"type":"object","properties":{"ord_no":{"type":"string"},"cust_nm":{"type":"string"},` +
		`"amount":{"type":"number"},"currency":{"type":"string"},"sts_cd":{"type":"string"},"note":{"type":"string"},` +
		`"address":{"type":"object","properties":{"city":{"type":"string"},"zip_cd":{"type":"string"}` + t.ownField() + `}}}}}}}`
}

// ownField is a property that only this tool's output schema has, if any. The backend leaves it out.
func (t tool) ownField() string {
	if t.variant != varied {
		return ""
	}
	return `,"depot` + t.suffix() + `":{"type":"string"}`
}

func (t tool) rules() mapping.Rules {
	stated := rules(t.suffix())
	if t.variant == small {
		maps.DeleteFunc(stated.Request, func(path string, _ mapping.Field) bool { return !strings.Contains(t.inputSchema(), `"`+path+`"`) })
	}
	return stated
}

// rules rename fields in both directions, and at depth, to names that end in suffix.
func rules(suffix string) mapping.Rules {
	as := func(name string) mapping.Field { return mapping.Field{As: name + suffix} }
	return mapping.Rules{
		Request: map[string]mapping.Field{
			"cust_no": as("customerId"), "qry_txt": as("query"), "sts_cd": as("status"), "dt_rng": as("placed"),
			"dt_rng.from_dt": as("from"), "dt_rng.to_dt": as("to"), "min_amt": as("minAmount"), "max_rows": as("limit"),
		},
		Response: map[string]mapping.Field{
			"coll_id": as("collection"), "ord_lst": as("orders"), "ord_lst[].ord_no": as("number"),
			"ord_lst[].cust_nm": as("customer"), "ord_lst[].sts_cd": as("status"), "ord_lst[].address.zip_cd": as("postcode"),
		},
		Provenance: mapping.Provenance{LastUpdated: "upd_ts", More: "has_more"},
	}
}

// anySuffix stands for a tool's suffix. No JSON holds it.
const anySuffix = "\x00"

// named puts the tool's suffix into a text of the [renamer].
func (t tool) named(text string) string { return strings.ReplaceAll(text, anySuffix, t.suffix()) }

// renamer turns JSON under the backend's names into what a client of the gateway sees.
func renamer() *strings.Replacer {
	var pairs []string
	for _, fields := range []map[string]mapping.Field{rules(anySuffix).Request, rules(anySuffix).Response} {
		for path, field := range fields {
			pairs = append(pairs, `"`+path[strings.LastIndex(path, ".")+1:]+`"`, `"`+field.As+`"`)
		}
	}
	return strings.NewReplacer(pairs...)
}

// A page is a response, on either side of the name of its collection.
type page struct{ head, tail string }

const lastUpdated = "2026-04-01T08:30:00Z"

// newPage makes a page of about size bytes.
func newPage(size int) page {
	var tail strings.Builder
	tail.WriteString(`","upd_ts":"` + lastUpdated + `","has_more":false,"ord_lst":[`)
	for n := 0; n == 0 || tail.Len() < size-100; n++ {
		if n > 0 {
			tail.WriteByte(',')
		}
		fmt.Fprintf(&tail, `{"ord_no":"O-%07d","cust_nm":"Example Supplies","amount":%d.75,"currency":"EUR","sts_cd":"shipped",`+
			`"note":"Filters, leave at gate %d","address":{"city":"Zürich","zip_cd":"8005"}}`, n, 100+n%900, n%9)
	}
	return page{head: `{"coll_id":"`, tail: tail.String() + "]}"}
}

func (p page) of(t tool) string { return t.named(p.head + t.collection() + p.tail) }
