// Package results_test covers results that are longer than their tool's limit.
package results_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/discovery/tokens"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const limit = 600

var exact = tokens.New()

// rows returns a list of n items, without its brackets.
func rows(n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(`{"ord_no":%d,"note":"The order with the number %d, for Müller."}`, 9007199254740993+i, i)
	}
	return strings.Join(items, ",")
}

func limitTo(f *fixture.Fixture, name string, tokens int) {
	fixture.Edit(f.T, f.Config.Toolsets(), name, func(s *toolset.Toolset) { s.ResultLimit = tokens })
}

// newLimited starts a gateway that counts exactly, whose CRM answers with the body.
func newLimited(t *testing.T, opts mcpgov.Options, body string) *fixture.Fixture {
	opts.Tokenizer = exact
	f := fixture.NewWith(t, opts)
	limitTo(f, "support", limit)
	f.CRM.Reply(http.StatusOK, body, "Content-Type", "application/json")
	return f
}

type piece struct {
	Results    json.RawMessage
	Headers    map[string]json.RawMessage
	Provenance struct {
		Source, Completeness, ExecutionID, Cut string
		Next, Rest                             json.RawMessage
	}
	// text is what a model reads.
	text string
}

// call requires a success, of which neither the text nor the structured content is over the limit.
func call(c fixture.Client, tool, arguments string) (p piece) {
	c.T.Helper()
	a := c.CallTool(tool, arguments)
	require.False(c.T, a.Result.IsError || a.Result.StructuredContent == nil, a.Body)
	require.NoError(c.T, json.Unmarshal(a.Result.StructuredContent, &p))
	for _, block := range a.Result.Content {
		p.text += block.Text
	}
	require.LessOrEqual(c.T, exact.Count([]byte(p.text)), limit, p.text)
	require.LessOrEqual(c.T, exact.Count(a.Result.StructuredContent), limit, a.Body)
	return p
}

// rest follows provenance.rest to the end of a list, and returns those items and the last piece.
func rest(c fixture.Client, p piece) (items string, last piece) {
	c.T.Helper()
	for p.Provenance.Rest != nil {
		p = call(c, discovery.ReadResult, string(p.Provenance.Rest))
		require.Equal(c.T, byte('['), p.Results[0], "a part of a list is a list")
		items += "," + string(p.Results[1:len(p.Results)-1])
	}
	return items, p
}

// all returns the whole of a list that p is the start of.
func all(c fixture.Client, p piece) string {
	c.T.Helper()
	more, _ := rest(c, p)
	return string(p.Results[:len(p.Results)-1]) + more + "]"
}

func TestALongResultIsCutToWholeItemsAndTheRestIsReadWithoutCallingAgain(t *testing.T) {
	t.Parallel()
	f := newLimited(t, mcpgov.Options{}, `{"full_nm":"Ana","orders":[`+rows(100)+`],"updated_at":"today"}`)
	first := call(f.Client, "support-create", `{"full_nm":"Ana"}`)

	var shown struct{ Orders []json.RawMessage }
	require.NoError(t, json.Unmarshal(first.Results, &shown))
	n := len(shown.Orders)
	assert.JSONEq(t, `{"full_nm":"Ana","orders":[`+rows(n)+`],"updated_at":"today"}`, string(first.Results))
	assert.Greater(t, exact.Count([]byte(first.text)), limit*9/10, "the room is used")
	assert.Equal(t, "partial", first.Provenance.Completeness)
	assert.Equal(t, fmt.Sprintf("Cut to fit 600 tokens: the last %d of 100 items are missing from orders. Call read_result with provenance.rest.", 100-n), first.Provenance.Cut)

	more, last := rest(f.Client, first)
	assert.Equal(t, rows(100), rows(n)+more)
	assert.Equal(t, "crm unknown ", last.Provenance.Source+" "+last.Provenance.Completeness+" "+last.Provenance.Cut)
	assert.Len(t, f.CRM.Received(), 1)

	id := `"executionId":"` + first.Provenance.ExecutionID + `"`
	assert.Equal(t, `[{"ord_no":9007199254741092}]`, string(call(f.Client, discovery.ReadResult, `{`+id+`,"offset":99,"fields":["ord_no"],"path":null}`).Results))
	assert.Equal(t, `"today"`, string(call(f.Client, discovery.ReadResult, `{`+id+`,"path":"updated_at"}`).Results))
	assert.Contains(t, string(call(f.Client, discovery.ReadResult, `{`+id+`,"fields":["ord_no"]}`).Results), `[{"ord_no":9007199254740993},`)
	numbers, _ := rest(f.Client, call(f.Client, discovery.ReadResult, `{`+id+`,"path":"orders","fields":["ord_no"]}`))
	assert.NotContains(t, numbers, "note", "the fields hold for the pieces that follow")
	assert.Equal(t, problem.List{{Path: "path", Message: "leads nowhere: the result has the fields full_nm, orders, updated_at"}},
		f.Fails(discovery.ReadResult, `{`+id+`,"path":"order"}`).Faults)
}

func TestOnlyAToolWithALimitIsCutAndBringsReadResult(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CRM.Reply(http.StatusOK, `[`+rows(100)+`]`)
	assert.Equal(t, fixture.SupportTools, f.Names())
	f.CannotFind(discovery.ReadResult)
	assert.Equal(t, `[`+rows(100)+`]`, f.Results("support-list", `{}`))

	f.Override("list", toolset.Override{ResultLimit: new(limit)})
	assert.Contains(t, f.Names(), discovery.ReadResult)
	assert.Contains(t, f.CallTool("support-list", `{}`).Body, "Cut to fit 600 tokens")
	assert.Equal(t, `[`+rows(100)+`]`, f.Results("support-get", `{"cust_no":"7"}`))

	limitTo(f, "support", limit)
	f.Override("list", toolset.Override{ResultLimit: new(0)})
	assert.Equal(t, `[`+rows(100)+`]`, f.Results("support-list", `{}`))
	f.CRM.Reply(http.StatusOK, `[`+rows(12)+`]`) // It has more bytes than the limit, but fewer tokens.
	assert.Equal(t, `[`+rows(12)+`]`, f.Results("support-get", `{"cust_no":"7"}`))
}

func TestALimitOutsideItsRangeIsRefusedAndTheLeastOneIsKept(t *testing.T) {
	t.Parallel()
	f := newLimited(t, mcpgov.Options{}, `[`+rows(20)+`]`)
	for _, tokens := range []int{-1, 199, 1_000_001} {
		set := fixture.CRMToolset("other", "list")
		set.ResultLimit, set.Mappings[0].Overrides = tokens, map[string]toolset.Override{"list": {ResultLimit: &tokens}}
		_, err := f.Config.Toolsets().Put(t.Context(), set)
		require.ErrorContains(t, err, fmt.Sprintf("mappings[0].overrides.list.resultLimit: %d is not a number of tokens from 200", tokens))
		assert.Equal(t, 2, strings.Count(err.Error(), "resultLimit:"))
	}
	limitTo(f, "support", 200)
	p := call(f.Client, "support-list", `{}`)
	assert.LessOrEqual(t, exact.Count([]byte(p.text)), 200)
	assert.Equal(t, `[`+rows(20)+`]`, all(f.Client, p))
}

func TestALongTextIsReadInPiecesThatJoin(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("Zeile \"eins\" für 漢字 😀\n", 300)
	f := newLimited(t, mcpgov.Options{}, "")
	f.CRM.Reply(http.StatusOK, text, "Content-Type", "text/plain")
	var parts []string
	for p := call(f.Client, "support-list", `{}`); ; p = call(f.Client, discovery.ReadResult, string(p.Provenance.Rest)) {
		var part string
		require.NoError(t, json.Unmarshal(p.Results, &part))
		if parts = append(parts, part); p.Provenance.Rest == nil {
			break
		}
	}
	assert.Equal(t, text, strings.Join(parts, ""))
}

func TestEveryPlaceThatIsCutIsNamedOrCounted(t *testing.T) {
	t.Parallel()
	prose := `"` + strings.Repeat("many words ", 1000) + `"`
	f := newLimited(t, mcpgov.Options{}, `[{"a":`+prose+`,"b":`+prose+`,"c":`+prose+`,"d":`+prose+`,"e":`+prose+`},2]`)
	assert.Regexp(t, `the last 1 of 2 items are missing\. .* Also cut, by path and offset: \[0\]\.a at \d+ of 11000 characters; \[0\]\.b .*; 2 more places\.$`,
		call(f.Client, "support-list", `{}`).Provenance.Cut)
}

func TestAPageThatIsCutLeadsToItsRestBeforeTheNextPage(t *testing.T) {
	t.Parallel()
	f := newLimited(t, mcpgov.Options{}, "")
	f.CRM.Reply(http.StatusOK, `[`+rows(50)+`]`, "Link", `</v2/customers?after=50>; rel="next"`, "X-Total-Count", "90")
	first := call(f.Client, "support-list", `{}`)
	assert.Contains(t, first.Provenance.Cut, "before you go on to provenance.next")
	assert.Contains(t, first.Headers, "X-Total-Count")
	_, last := rest(f.Client, first)
	assert.JSONEq(t, `{"after":50}`, string(last.Provenance.Next))
	assert.Equal(t, "partial", last.Provenance.Completeness)
}

func TestSOAPAndFunctionResultsAreCutToo(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	limitTo(f, "billing", limit/2) // This gateway only estimates.
	f.ReplySOAP(http.StatusOK, `<b:FindInvoicesResponse>`+strings.Repeat(`<inv inv_no="7"><amt>19.90</amt><iban>NL00</iban></inv>`, 200)+`</b:FindInvoicesResponse>`)
	p := call(f.Client, "billing-find", `{"customer":7}`)
	more, _ := rest(f.Client, p)
	assert.Equal(t, 200, strings.Count(string(p.Results)+more, `"amt":19.90`))
	assert.NotContains(t, more, "NL00")

	e := fixture.Billing()
	e.Name, e.ResultLimit = "own", limit/2
	f.ExposeFunctions(e, registry.Func("zeros", "", func(context.Context, struct{}) ([]int, error) { return make([]int, 1000), nil }))
	assert.Equal(t, `[0`+strings.Repeat(",0", 999)+`]`, all(f.Client, call(f.Client, "zeros", `{}`)))
}

func TestAnUpstreamsContentIsWithinTheLimitAndNoneOfItIsLost(t *testing.T) {
	t.Parallel()
	w := fixture.NewWikiWith(t, mcpgov.Options{Tokenizer: exact})
	limitTo(w.Fixture, "wiki", limit)
	list := `[` + rows(60) + `]`

	w.Answer(mcp.NewToolResultText(strings.ReplaceAll(list, `,"`, ",\n  \"")))
	assert.Equal(t, list, all(w.Client, call(w.Client, "wiki-find", `{}`)), "JSON that comes as text is cut as JSON")

	w.Answer(mcp.NewToolResultStructured(json.RawMessage(`{"rows":`+list+`}`), "Found 60."))
	p := call(w.Client, "wiki-find", `{}`)
	assert.Contains(t, p.text, "Found 60.")
	assert.Contains(t, p.Provenance.Cut, "of 60 items are missing from rows")

	w.Answer(mcp.NewToolResultStructured(json.RawMessage(`{"id":1}`), strings.Repeat("word ", 900)+"the end"))
	p = call(w.Client, "wiki-find", `{}`)
	assert.JSONEq(t, `{"id":1}`, string(p.Results))
	for p.Provenance.Rest != nil {
		p = call(w.Client, discovery.ReadResult, string(p.Provenance.Rest))
	}
	assert.Contains(t, string(p.Results), "word the end")
}

func TestTheRestOfAListInsideAPartHasTheSameFields(t *testing.T) {
	t.Parallel()
	f := newLimited(t, mcpgov.Options{}, `{"full_nm":"Ana","orders":[`+rows(200)+`]}`)
	id := `"executionId":"` + call(f.Client, "support-list", `{}`).Provenance.ExecutionID + `"`

	numbers, _ := rest(f.Client, call(f.Client, discovery.ReadResult, `{`+id+`,"fields":["full_nm","orders.ord_no"]}`))
	assert.True(t, strings.HasSuffix(numbers, `{"ord_no":9007199254741192}`), numbers)
	assert.NotContains(t, numbers, "note")

	whole, _ := rest(f.Client, call(f.Client, discovery.ReadResult, `{`+id+`,"fields":["orders.ord_no","orders"]}`))
	assert.True(t, strings.HasSuffix(rows(200), whole))
	assert.Contains(t, whole, "note")
}

func TestCallToolSaysToCallReadResultDirectly(t *testing.T) {
	t.Parallel()
	f := newLimited(t, mcpgov.Options{}, `[`+rows(100)+`]`)
	f.EditToolset(func(s *toolset.Toolset) { s.Discovery = discovery.Search })
	first := call(f.Client, discovery.CallTool, `{"name":"support-list"}`)
	assert.Equal(t, problem.List{{Path: "name", Message: "is a tool of its own; call read_result directly"}},
		f.Fails(discovery.CallTool, `{"name":"read_result","arguments":`+string(first.Provenance.Rest)+`}`).Faults)
	assert.Equal(t, `[`+rows(100)+`]`, all(f.Client, first))
}

func TestAnOptionalNullThatTheOutputSchemaRefusesIsLeftOut(t *testing.T) {
	t.Parallel()
	f := newLimited(t, mcpgov.Options{}, `{"full_nm":null,"orders":[`+strings.Repeat(`{"ord_no":null},`, 2000)+`{"ord_no":1}]}`)
	f.EditToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
	p := call(f.Client, "support-get", `{"cust_no":"7"}`)
	assert.True(t, strings.HasPrefix(string(p.Results), `{"orders":[{},{},`), string(p.Results))
	more, _ := rest(f.Client, p)
	assert.True(t, strings.HasSuffix(more, `{},{"ord_no":1}`), more)

	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "crm", API: fixture.CRMAPI(t, "orders: {type: array,", "orders: {type: array, maxItems: 5,")})
	assert.True(t, f.CallTool("support-get", `{"cust_no":"7"}`).Result.IsError, "another fault stays one")
}

func TestAnUpstreamsJSONTextLeadsToItsNextPage(t *testing.T) {
	t.Parallel()
	w := fixture.NewWikiWith(t, mcpgov.Options{Tokenizer: exact})
	w.RuleFind(mapping.Rules{Provenance: mapping.Provenance{Next: mapping.NextPage{Field: "id", Argument: "id"}}})

	w.Answer(mcp.NewToolResultText(`{"id": 2}`))
	p := call(w.Client, "wiki-find", `{}`)
	assert.Equal(t, `partial {"id":2}`, p.Provenance.Completeness+" "+string(p.Provenance.Next))
	assert.Contains(t, p.text, `{"id": 2}`, "the server's content passes")

	w.Answer(mcp.NewToolResultText("[no pages]"))
	p = call(w.Client, "wiki-find", `{}`)
	assert.Equal(t, `unknown "[no pages]"`, p.Provenance.Completeness+" "+string(p.Results))
}

func TestANameThatIsLongerThanTheLimitEndsTheReadingAndCanBeSkipped(t *testing.T) {
	t.Parallel()
	f := newLimited(t, mcpgov.Options{}, `[{"`+strings.Repeat("name ", 2000)+`":1},{"ord_no":2}]`)
	p := call(f.Client, "support-list", `{}`)
	assert.Equal(t, "null", string(p.Results))
	assert.Contains(t, f.Fails(discovery.ReadResult, string(p.Provenance.Rest)).Text, "longer than the limit; skip it")
	assert.Equal(t, `[{"ord_no":2}]`, string(call(f.Client, discovery.ReadResult, `{"executionId":"`+p.Provenance.ExecutionID+`","offset":1}`).Results))
}

func TestBytesAreNeverCut(t *testing.T) {
	t.Parallel()
	image := "\x89PNG\r\n" + strings.Repeat("\xff\x00", 20_000)
	f := newLimited(t, mcpgov.Options{}, "")
	f.CRM.Reply(http.StatusOK, image, "Content-Type", "image/png")
	a := f.CallTool("support-list", `{}`)
	var got []byte
	for _, block := range a.Result.Content {
		got = append(got, block.Data...)
	}
	assert.Equal(t, image, string(got))
	assert.NotContains(t, a.Body, "Cut to fit")
}

func TestACutThatWouldNotFitTheOutputSchemaIsReadInstead(t *testing.T) {
	t.Parallel()
	f := newLimited(t, mcpgov.Options{}, `{"orders":[`+rows(100)+`]}`)
	f.EditToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
	assert.Contains(t, string(call(f.Client, "support-get", `{"cust_no":"7"}`).Results), `{"orders":[{`)

	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "crm", API: fixture.CRMAPI(t, "orders: {type: array,", "orders: {type: array, minItems: 100,")})
	p := call(f.Client, "support-get", `{"cust_no":"7"}`)
	assert.Equal(t, "null", string(p.Results))
	assert.Contains(t, string(call(f.Client, discovery.ReadResult, string(p.Provenance.Rest)).Results), `{"orders":[{`)
}
