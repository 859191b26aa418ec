package cut_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/discovery/tokens"
	"github.com/mcpgov/mcpgov/internal/shape/cut"
)

func bare(text []byte, _ []cut.Gap) []byte { return text }

func fit(t discovery.Tokenizer, p cut.Part, limit int) ([]byte, []cut.Gap) {
	return p.Fit(cut.NewMeter(t, limit), bare)
}

func list(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func TestListsGiveWayBeforeStringsAndStringsBeforeFields(t *testing.T) {
	t.Parallel()
	rows, prose := list(2000, `{"id":%d,"tags":["a","b"]}`), strings.Repeat("some words ", 5000)
	for name, c := range map[string]struct {
		document string
		gaps     []string
		keeps    string
	}{
		"what fits is whole":        {`{"a":[1,2,3]}`, nil, `{"a":[1,2,3]}`},
		"a list at the root":        {`[` + rows + `]`, []string{""}, `"tags":["a","b"]}]`},
		"the fields beside a list":  {`{"data":[` + rows + `],"total":2000}`, []string{"data"}, `}],"total":2000}`},
		"a string beside a list":    {`{"note":"` + prose[:2200] + `","data":[` + rows + `]}`, []string{"data"}, prose[:2200] + `"`},
		"two large lists":           {`{"a":[` + rows + `],"few":[1,2,3],"b":[` + rows + `]}`, []string{"a", "b"}, `"few":[1,2,3]`},
		"a short list beside prose": {`{"body":"` + prose + `","labels":["x","y","z"]}`, []string{"body"}, `…","labels":["x","y","z"]}`},
		"an item that is too large": {`[{"body":"` + prose + `","id":7},{"id":8}]`, []string{"", "[0].body"}, `"id":7}]`},
		"a collection by key":       {`{"byId":{` + list(2000, `"k%d":{"n":[1,2]}`) + `},"ok":true}`, []string{"byId"}, `[1,2]}},"ok":true}`},
		"a record of many fields":   {`{` + list(190, `"field%d":"https://example.test/1/2/3"`) + `}`, []string{""}, `/1/2/3"}`},
		"a name with a dot":         {`{"a.b/c":[` + rows + `]}`, []string{"/a.b~1c"}, `"id":0`},
	} {
		text, gaps := fit(&tally{}, cut.Whole([]byte(c.document)), 1000)
		var paths []string
		for _, g := range gaps {
			paths = append(paths, g.Path.String())
		}
		used := discovery.Estimate{}.Count(text)
		if !json.Valid(text) || !slices.Equal(paths, c.gaps) || !strings.Contains(string(text), c.keeps) || used > 1000 || gaps != nil && used < 900 {
			t.Errorf("%s: gaps at %q, %d tokens: %s", name, paths, used, text)
		}
	}
}

// randomValue returns JSON of about the size, with every kind of character in its strings.
func randomValue(r *rand.Rand, size int) string {
	var parts []string
	kind := r.IntN(3)
	switch {
	case size < 20:
		return []string{`9007199254740993`, `19.90`, `null`, `true`, `""`, `[]`, `{}`, `"Müller"`}[r.IntN(8)]
	case kind == 0:
		letters := []string{"a", "Zq", " word", "7", "é", "漢", "😀", `\n`, `\"`, `\\`, `\u00e9`, `\ud83d\ude00`, `,\"x`}
		for range size / 4 {
			parts = append(parts, letters[r.IntN(len(letters))])
		}
		return `"` + strings.Join(parts, "") + `"`
	}
	n := []int{1, 3, 12, 250}[r.IntN(4)]
	for i := range n {
		value := randomValue(r, r.IntN(2*size/n+1)*9/10)
		if kind == 2 {
			value = fmt.Sprintf(`"%s%d":%s`, []string{"name", "a.b", "", "[x]/~"}[r.IntN(4)], i, value)
		}
		parts = append(parts, value)
	}
	return "[{"[kind-1:kind] + strings.Join(parts, ",") + "]}"[kind-1:kind]
}

func decoded(t *testing.T, text []byte) (v any) {
	t.Helper()
	d := json.NewDecoder(strings.NewReader(string(text)))
	d.UseNumber()
	if err := d.Decode(&v); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return v
}

// A reader puts a document together again, by following every gap.
type reader struct {
	*testing.T
	tokenizer discovery.Tokenizer
	document  []byte
	limit     int
}

func (r reader) read(path string, offset int) any {
	p, err := cut.Whole(r.document).At(path)
	if err == nil {
		p, err = p.From(offset)
	}
	if err != nil {
		r.Fatalf("%q from %d: %v", path, offset, err)
	}
	text, gaps := fit(r.tokenizer, p, r.limit)
	if used := r.tokenizer.Count(text); used > r.limit {
		r.Fatalf("%d tokens: %s", used, text)
	}
	missing := map[string]int{}
	for _, g := range gaps {
		missing[pointerTo(g.Path.String())] = g.Offset
	}
	return r.mend(decoded(r.T, text), pointerTo(path), offset, missing, true)
}

// pointerTo returns a path as a JSON Pointer.
func pointerTo(path string) string {
	if path == "" || path[0] == '/' {
		return path
	}
	return "/" + strings.TrimPrefix(strings.NewReplacer("[", "/", "]", "", ".", "/").Replace(path), "/")
}

func (r reader) mend(v any, at string, first int, missing map[string]int, root bool) any {
	offset, isCut := missing[at]
	switch v := v.(type) {
	case []any:
		for i := range v {
			v[i] = r.mend(v[i], fmt.Sprint(at, "/", first+i), 0, missing, false)
		}
		if isCut {
			return append(v, r.read(at, offset).([]any)...)
		}
	case map[string]any:
		for name := range v {
			v[name] = r.mend(v[name], at+"/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(name), 0, missing, false)
		}
		if isCut {
			maps.Copy(v, r.read(at, offset).(map[string]any))
		}
	case string:
		if isCut && !root {
			v = strings.TrimSuffix(v, "…")
		}
		if isCut {
			return v + r.read(at, offset).(string)
		}
	}
	return v
}

func TestFollowingEveryGapGivesTheWholeDocumentWithinTheLimit(t *testing.T) {
	t.Parallel()
	exact := tokens.New()
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		r := reader{t, discovery.Estimate{}, []byte(randomValue(random, 6000)), 150 + random.IntN(600)}
		if seed%4 == 0 {
			r.tokenizer = exact
		}
		if got := r.read("", 0); !reflect.DeepEqual(got, decoded(t, r.document)) {
			t.Fatalf("seed %d: %s\ncame back as %v", seed, r.document, got)
		}
	}
}

func TestAnEstimateKeepsOtherLanguagesWithinTheLimit(t *testing.T) {
	t.Parallel()
	exact := tokens.New()
	for _, sentence := range []string{"Die Rechnungsprüfungsstelle hat den Überweisungsauftrag abgelehnt. ", "Отдел проверки отклонил платёжное поручение. "} {
		text, _ := fit(discovery.Estimate{}, cut.Whole([]byte(`"`+strings.Repeat(sentence, 500)+`"`)), 1000)
		if used := exact.Count(text); used > 1000 || used < 500 {
			t.Errorf("%d tokens of %q", used, sentence)
		}
	}
}

func TestPartsAreFoundAsAModelWritesThem(t *testing.T) {
	t.Parallel()
	const document = `{"data":[{"id":1,"user":{"login":"a","x":1},"labels":[{"name":"n","y":2}],"@odata.id":"u"},{"id":2,"body":"héllo\n"}],"n":2}`
	for _, c := range []struct {
		path   string
		offset int
		fields []string
		want   string
	}{
		{"data[1].body", 2, nil, `"llo\n"`},
		{"/data/1/id", 0, nil, `2`},
		{"results.data.1.id", 0, nil, `2`},
		{"$.data[]", 1, []string{"id"}, `[{"id":2}]`},
		{"data", 2, nil, `[]`},
		{"data", 0, []string{"user.login", "labels[].name", "@odata.id", "absent"}, `[{"user":{"login":"a"},"labels":[{"name":"n"}],"@odata.id":"u"},{}]`},
		{"", 1, nil, `{"n":2}`},
		{"data", 3, nil, "is past the end: data is a list of 2 items"},
		{"n", 1, nil, "is past the end: n is a single value"},
		{"data[-1]", 0, nil, "leads nowhere: data is a list of 2 items"},
		{"date", 0, nil, "leads nowhere: the result has the fields data, n"},
		{"data", 0, []string{"ID"}, "names nothing that is there: data[0] has the fields id, user, labels, @odata.id"},
	} {
		p, err := cut.Whole([]byte(document)).At(c.path)
		if err == nil {
			p, err = p.Only(c.fields)
		}
		if err == nil {
			p, err = p.From(c.offset)
		}
		got := fmt.Sprint(err)
		if err == nil {
			text, _ := fit(discovery.Estimate{}, p, 1000)
			got = string(text)
		}
		if got != c.want {
			t.Errorf("%q from %d with %q is %s, want %s", c.path, c.offset, c.fields, got, c.want)
		}
	}
}

// A tally is a tokenizer that notes what it is given.
type tally struct {
	discovery.Estimate
	bytes, longest int
}

func (c *tally) Count(text []byte) int {
	c.bytes, c.longest = c.bytes+len(text), max(c.longest, len(text))
	return c.Estimate.Count(text)
}

func TestTheTokenizerReadsLittleMoreThanIsReturned(t *testing.T) {
	t.Parallel()
	rows := list(50_000, `{"id":%[1]d,"title":"row %[1]d"}`)
	for _, document := range []string{`[` + rows + `]`, `{"a":[` + rows + `],"b":[` + rows + `]}`, `"` + strings.Repeat("x", 1<<20) + `"`} {
		var c tally
		if text, _ := fit(&c, cut.Whole([]byte(document)), 5000); c.bytes > 2*len(text) || c.longest > 512 || len(text) > 8*5000 {
			t.Errorf("it read %d bytes, %d at once, to return %d of %.30s", c.bytes, c.longest, len(text), document)
		}
	}
}
