package calls_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// morePagingParameters has the endpoint "list" take a parameter of each kind that a link may hold.
var morePagingParameters = []string{"        - {name: theme,", `        - {name: cursor, in: query, schema: {type: string}}
        - {name: all, in: query, schema: {type: boolean}}
        - {name: "ids[]", in: query, schema: {type: array, items: {type: integer}}}
        - {name: page, in: query, style: deepObject, schema: {type: object, properties: {after: {type: string}, size: {type: integer}}}}
        - {name: pageable, in: query, schema: {type: object, properties: {number: {type: integer}}}}
        - {name: theme,`}

func TestNextHoldsTheArgumentsOfALinkOrIsAbsent(t *testing.T) {
	t.Parallel()
	f := newWithQueryKey(t)
	republish(f, morePagingParameters...)
	for link, want := range map[string]string{
		`</customers?cursor=zq81x>; rel="next"`:                                         `{"cursor":"zq81x"}`,
		`<` + f.CRM.URL + `/v2/customers?after=9007199254740993&cursor=2>;rel=next`:     `{"after":9007199254740993,"cursor":"2"}`,
		`<https://public.example/v2/customers/?after=2&org=&k=` + crmKey + `>;REL=Next`: `{"after":2}`,
		`<?cursor=a%2Bb%26c,d>; rel="prev next"`:                                        `{"cursor":"a+b&c,d"}`,
		`<?after=1>; title="a, <?after=7>; rel=next"; rel=prev, <?after=3>; rel=next`:   `{"after":3}`,
		`<customers?tags=a,b&all=true&ids[]=4>; rel=next`:                               `{"tags":["a","b"],"all":true,"ids":[4]}`,
		`<?page%5Bafter%5D=x&page[size]=5&number=2>; rel=next`:                          `{"page":{"after":"x","size":5},"pageable":{"number":2}}`,

		`<?after=2&signature=x>; rel=next`:          ``,
		`<?after=two>; rel=next`:                    ``,
		`<?after=2&after=3>; rel=next`:              ``,
		`<?after=2;cursor=x>; rel=next`:             ``,
		`</v2/archive?after=2>; rel=next`:           ``,
		`</v3/customers?after=2>; rel=next`:         ``,
		`<>; rel=next`:                              ``,
		`<http://%zz>; rel=next`:                    ``,
		`<?cursor=` + crmKey + `>; rel=next`:        ``,
		`<?after=2>; rel=next; rel=prev; a="\"", <`: `{"after":2}`,
	} {
		f.CRM.Reply(http.StatusOK, `[]`, "Link", link)
		p := f.Succeeds("support-list", `{}`).Provenance
		assert.Equal(t, []string{want, "partial"}, []string{p["next"], p["completeness"]}, link)
	}
	for _, link := range []string{`<?after=2>; rel=next; anchor="/other"`, `<?after=2>; rel=prev; rel=next`, `<?after=2>; title="; rel=next"`} {
		f.CRM.Reply(http.StatusOK, `[]`, "Link", link)
		p := f.Succeeds("support-list", `{}`).Provenance
		assert.Equal(t, []string{"", "unknown"}, []string{p["next"], p["completeness"]}, link)
	}
	assert.Len(t, f.CRM.Received(), 20, "no link is followed")
}

func TestNextTakesBackAPositionThatTheLinkHasReplaced(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	republish(f, morePagingParameters...)
	f.CRM.Reply(http.StatusOK, `[]`, "Link", `<?after=5&cursor=>; rel=next`)
	assert.Equal(t, `{"after":5,"cursor":null}`, f.Succeeds("support-list", `{"cursor":"back","all":true}`).Provenance["next"])
	f.CRM.Reply(http.StatusOK, `[]`, "Link", `<?all=true>; rel=next`)
	assert.Empty(t, f.Succeeds("support-list", `{"after":5,"cursor":null,"all":true}`).Provenance["next"], "that is the first page")
	assert.Equal(t, "/v2/customers?after=5&all=true", f.CRM.Last().URI)
}

func TestNextMayChangeThePath(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CRM.Reply(http.StatusOK, `{}`, "Link", `<a%2Fb>; rel=next`)
	assert.Equal(t, `{"cust_no":"a/b"}`, f.Succeeds("support-get", `{"cust_no":"7"}`).Provenance["next"])
	assert.Empty(t, f.Succeeds("support-get", `{"cust_no":"a/b"}`).Provenance["next"], "it is this page")
}

func TestAModelPagesThroughAllWithoutSeeingWhatTheRulesConceal(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{
		"after": {As: "from"}, "org": {FromClaim: "org"}, "fmt": {Fixed: []byte(`"json"`)}, "filter": {Hide: true},
	}})
	client := f.Holding(access.Claims{Custom: map[string]access.Values{"org": {"north"}}})
	f.CRM.Handle(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		after, _ := strconv.Atoi(query.Get("after"))
		if query.Set("after", strconv.Itoa(after+1)); after < 2 {
			w.Header().Add("Link", `</first>; rel="first"`)
			w.Header().Add("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, f.CRM.URL, r.URL.Path, query.Encode()))
		}
		fmt.Fprint(w, after)
	})
	var nexts []string
	for arguments := `{"tags":["a"]}`; arguments != "" && len(nexts) < 5; {
		arguments = client.Succeeds("support-list", arguments).Provenance["next"]
		nexts = append(nexts, arguments)
	}
	assert.Equal(t, []string{`{"from":1,"tags":["a"]}`, `{"from":2,"tags":["a"]}`, ``}, nexts)

	for _, link := range []string{`<?after=1&org=south>; rel=next`, `<?after=1&fmt=xml>; rel=next`} {
		f.CRM.Reply(http.StatusOK, `[]`, "Link", link)
		assert.Empty(t, client.Succeeds("support-list", `{}`).Provenance["next"], link)
	}
}

func TestNextDoesNotShowWhatAnInterceptorMasked(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			reply, err := next(ctx, call)
			return reply.ReplaceText(strings.NewReplacer("ana@example.com", "[email]", "4711", "[id]").Replace), err
		}
	}}})
	republish(f, morePagingParameters...)
	for _, test := range []struct{ arguments, query, want string }{
		{`{}`, `cursor=ana@example.com`, ``},
		{`{}`, `page[after]=ana@example.com`, ``},
		{`{}`, `after=4711`, ``},
		{`{}`, `cursor=zq81x`, `{"cursor":"zq81x"}`},
		{`{"org":"ana@example.com"}`, `after=2&org=ana@example.com`, `{"org":"ana@example.com","after":2}`},
	} {
		f.CRM.Reply(http.StatusOK, `[{"id":"zq81x","n":4711,"mail":"ana\u0040example.com"}]`, "Link", `<?`+test.query+`>; rel=next`)
		p := f.Succeeds("support-list", test.arguments).Provenance
		assert.Equal(t, []string{test.want, "partial"}, []string{p["next"], p["completeness"]}, test.query)
	}
}

func TestNextDoesNotShowWhatAnInterceptorAdded(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			call.Arguments = []byte(`{"org":"north"}`)
			return next(ctx, call)
		}
	}}})
	f.CRM.Reply(http.StatusOK, `[]`, "Link", `<?after=1&org=north>; rel=next`)
	assert.Equal(t, `{"after":1}`, f.Succeeds("support-list", `{}`).Provenance["next"])
}

const pagedResponse = `{description: A page., headers: {X-Next: {}}, content: {application/json: {schema: {type: object, required: [items], properties: {
          items: {type: array, items: {type: object, properties: {id: {type: integer}}}}, has_more: {type: boolean}, next: {type: string},
          meta: {type: object, properties: {cursor: {type: string}, total: {type: integer}}}}}}}}`

func newPaged(t *testing.T) *fixture.Fixture {
	f := fixture.New(t)
	republish(f, append(morePagingParameters, "{description: The customers.}", pagedResponse)...)
	return f
}

func TestNextComesFromTheFieldThatAMappingTiesToAnArgument(t *testing.T) {
	t.Parallel()
	f := newPaged(t)
	tie := func(field, argument string) mapping.Provenance {
		return mapping.Provenance{Next: mapping.NextPage{Field: field, Argument: argument}}
	}
	lastID := tie("items[].id", "cursor")
	lastID.More = "has_more"
	for _, test := range []struct {
		rules                    mapping.Provenance
		body, next, completeness string
		headers                  []string
	}{
		{tie("meta.cursor", "cursor"), `{"items":[],"meta":{"cursor":"c2"}}`, `{"token":"c2"}`, "partial", nil},
		{tie("meta.cursor", "after"), `{"items":[],"meta":{"cursor":"20"}}`, `{"after":20}`, "partial", nil},
		{tie("meta.cursor", "after"), `{"items":[],"meta":{"cursor":"c2"}}`, ``, "partial", nil},
		{tie("meta.cursor", "page.after"), `{"items":[],"meta":{"cursor":"c2"}}`, `{"page":{"size":5,"after":"c2"}}`, "partial", nil},
		{tie("meta.cursor", "cursor"), `{"items":[],"meta":{"cursor":""}}`, ``, "complete", nil},
		{tie("meta.cursor", "cursor"), `{"items":[]}`, ``, "complete", nil},
		{lastID, `{"items":[{"id":1},{"id":2}],"has_more":true}`, `{"token":"2"}`, "partial", nil},
		{lastID, `{"items":[{"id":1},{"id":2}],"has_more":false}`, ``, "complete", nil},
		{tie("next", ""), `{"items":[],"next":"` + f.CRM.URL + `/v2/customers?cursor=c2"}`, `{"token":"c2"}`, "partial", nil},
		{tie("next", ""), `{"items":[],"next":"/elsewhere"}`, ``, "partial", nil},
		{tie("headers.X-Next", "after"), `{"items":[]}`, `{"after":2}`, "partial", []string{"X-Next", "2"}},
		{tie("headers.X-Next", "after"), `{"items":[]}`, ``, "complete", nil},
		{tie("headers.X-Undeclared", "after"), `{"items":[]}`, `{"after":2}`, "partial", []string{"X-Undeclared", "2"}},
		{tie("headers.X-Undeclared", "after"), `{"items":[]}`, ``, "unknown", nil},
		{mapping.Provenance{More: "headers.X-Next"}, `{"items":[]}`, ``, "complete", []string{"X-Next", "false"}},
	} {
		f.SetRules("list", mapping.Rules{Provenance: test.rules, Request: map[string]mapping.Field{"cursor": {As: "token"}}})
		f.CRM.Reply(http.StatusOK, test.body, test.headers...)
		p := f.Succeeds("support-list", `{"page":{"size":5}}`).Provenance
		assert.Equal(t, []string{test.next, test.completeness}, []string{p["next"], p["completeness"]}, test)
	}
}

func TestAURLInAHeaderLeadsOnWithACursorThatLooksSecret(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	republish(f, "name: org", "name: token")
	f.SetRules("list", mapping.Rules{Provenance: mapping.Provenance{Next: mapping.NextPage{Field: "headers.X-Next"}}})
	f.CRM.Reply(http.StatusOK, `[]`, "X-Next", f.CRM.URL+"/v2/customers?token=abcdef123456")
	assert.Equal(t, `{"token":"abcdef123456"}`, f.Succeeds("support-list", `{}`).Provenance["next"])
}

func TestANameThatTheMappingHidesNeitherLeadsOnNorEndsTheList(t *testing.T) {
	t.Parallel()
	f := newPaged(t)
	fixture.Edit(t, f.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.Hide = []string{"next"} })
	for _, field := range []string{"next", "headers.X-Next"} {
		f.SetRules("list", mapping.Rules{Provenance: mapping.Provenance{Next: mapping.NextPage{Field: field, Argument: "cursor"}}})
		f.CRM.Reply(http.StatusOK, `{"items":[],"next":"hush"}`, "X-Next", "hush")
		assert.NotRegexp(t, `hush|"complete"`, f.CallTool("support-list", `{}`).Body, field)
	}
}

func TestARepublishWithoutTheTiedArgumentKeepsTheRule(t *testing.T) {
	t.Parallel()
	f := newPaged(t)
	f.SetRules("list", mapping.Rules{Provenance: mapping.Provenance{Next: mapping.NextPage{Field: "next", Argument: "cursor"}}})
	republish(f, "{description: The customers.}", pagedResponse)
	f.CRM.Reply(http.StatusOK, `{"items":[],"next":"c2"}`)
	p := f.Succeeds("support-list", `{}`).Provenance
	assert.Equal(t, []string{"", "partial"}, []string{p["next"], p["completeness"]})
}

func TestACursorThatIsNotKeptStillLeadsOn(t *testing.T) {
	t.Parallel()
	f := newPaged(t)
	f.SetRules("list", mapping.Rules{Keep: []string{"items"}, Provenance: mapping.Provenance{Next: mapping.NextPage{Field: "meta.cursor", Argument: "cursor"}}})
	f.CRM.Reply(http.StatusOK, `{"items":[],"meta":{"cursor":"c2"}}`)
	s := f.Succeeds("support-list", `{}`)
	assert.Equal(t, []string{`{"items":[]}`, `{"cursor":"c2"}`}, []string{string(s.Results), s.Provenance["next"]})
}

func TestACursorThatIsAnObjectCarriesNoHiddenField(t *testing.T) {
	t.Parallel()
	f := newPaged(t)
	rules := mapping.Rules{Provenance: mapping.Provenance{Next: mapping.NextPage{Field: "meta", Argument: "filter"}}}
	f.SetRules("list", rules)
	f.CRM.Reply(http.StatusOK, `{"items":[],"meta":{ "cursor": "zq81x" }}`)
	assert.Equal(t, `{"filter":{"cursor":"zq81x"}}`, f.Succeeds("support-list", `{}`).Provenance["next"])
	rules.Response = map[string]mapping.Field{"meta.cursor": {Hide: true}}
	f.SetRules("list", rules)
	assert.NotContains(t, f.CallTool("support-list", `{}`).Body, "zq81x")
}

func TestATieThatCannotWorkRefusesThePublish(t *testing.T) {
	t.Parallel()
	f := newPaged(t)
	for next, want := range map[mapping.NextPage]string{
		{Field: "meta.cusror", Argument: "cursor"}:        `provenance.next.field: the description has no such field; the nearest it has: "meta.cursor"`,
		{Field: "meta.cursor", Argument: "cusror"}:        `provenance.next.argument: the description has no such field; the nearest it has: "cursor"`,
		{Field: "meta.cursor", Argument: "fmt"}:           `provenance.next.argument: a model cannot give`,
		{Field: "headers.Set-Cookie", Argument: "cursor"}: `provenance.next.field`,
		{Argument: "cursor"}:                              `provenance.next.field: name the`,
	} {
		m, err := f.Config.Mappings().Get(t.Context(), "crm")
		require.NoError(t, err)
		m.Endpoints = map[string]mapping.Rules{"list": {Provenance: mapping.Provenance{Next: next}, Request: map[string]mapping.Field{"fmt": {Fixed: []byte(`"a"`)}}}}
		_, err = f.Config.Mappings().Put(t.Context(), m)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnAbsentSignOfMoreCountsOnlyInABodyThatIsAsDescribed(t *testing.T) {
	t.Parallel()
	f := newPaged(t)
	for more, bodies := range map[string]map[string]string{
		"next": {
			`{"items":[]}`: "complete", `{"items":[],"meta":null}`: "complete", `{"next":null,"other":1}`: "complete",
			`{"data":{"next":"c2"}}`: "unknown", `{"items":[],"nextPage":"c2"}`: "unknown", `{"items":{"next":"c2"}}`: "unknown",
			`{}`: "unknown", `[]`: "unknown", `null`: "unknown", `"busy"`: "unknown",
		},
		"meta.cursor": {
			`{"items":[]}`: "complete", `{"items":[],"meta":{"total":1}}`: "complete",
			`{"items":[],"meta":{"paging":{"cursor":"c2"}}}`: "unknown", `{"items":[],"meta":"c2"}`: "unknown",
		},
	} {
		f.SetRules("list", mapping.Rules{Provenance: mapping.Provenance{More: more}})
		for body, want := range bodies {
			f.CRM.Reply(http.StatusOK, body)
			assert.Equal(t, want, f.Succeeds("support-list", `{}`).Provenance["completeness"], "%s in %s", more, body)
		}
	}
}
