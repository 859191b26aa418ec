package ledger_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

func TestVerifyNamesWhatWasDoneToAnExport(t *testing.T) {
	t.Parallel()
	s := start(t, mcpgov.Options{Store: &replicaStore{Store: memory.New(), unnumbered: "late"}})
	s.write(records("r", 140)...)
	s.write(record("crashed", payloadlog.OutcomeUnknown), record("late", payloadlog.OutcomeOK))
	s.change("billing")
	export := slices.Collect(strings.Lines(s.export()))
	at := func(text string) int {
		return slices.IndexFunc(export, func(line string) bool { return strings.Contains(line, text) })
	}
	edit := func(text, from, to string) []string {
		return slices.Replace(slices.Clone(export), at(text), at(text)+1, strings.Replace(export[at(text)], from, to, 1))
	}
	remove := func(text string) []string { return slices.Delete(slices.Clone(export), at(text), at(text)+1) }
	insert := func(text, line string) []string { return slices.Insert(slices.Clone(export), at(text), line) }
	retention := func(tenant string) string {
		return fixture.Encoded(t, proof.Line{Type: proof.RetentionLine, Checkpoint: s.sign(proof.Checkpoint{Tenant: tenant})}) + "\n"
	}
	forged := strings.Replace(export[at(`"r-7"`)], "r-7", "forged", 1)

	for name, c := range map[string]struct {
		lines []string
		want  []string
	}{
		"an edited record":            {edit(`"r-7"`, `"ok"`, `"denied"`), []string{"edited r-7"}},
		"an unknown member":           {edit(`"r-7"`, `{`, `{"note":"x",`), []string{"edited r-7"}},
		"a repeated member":           {edit(`"r-7"`, `{`, `{"outcome":"denied",`), []string{"edited r-7"}},
		"a member in another case":    {edit(`"r-7"`, `{`, `{"Outcome":"denied",`), []string{"edited r-7"}},
		"an edited intent":            {edit(`"crashed"`, `"unknown"`, `"ok"`), []string{"edited crashed"}},
		"an edited unsealed record":   {edit(`"late"`, `"ok"`, `"denied"`), []string{"edited late"}},
		"an edited change":            {edit(`"billing"`, `"platform"`, `"another"`), []string{"edited revision 2"}},
		"a member that is not signed": {edit(`"begin"`, `{`, `{"signature":"any text",`), []string{"edited"}},
		"a removed record":            {remove(`"r-7"`), []string{"removed r-7"}},
		"a removed intent":            {remove(`"crashed"`), []string{"removed crashed"}},
		"a removed unsealed record":   {remove(`"late"`), []string{"removed late"}},
		"a removed change":            {remove(`"billing"`), []string{"removed revision 2"}},
		"an inserted record":          {insert(`"r-9"`, forged), []string{"inserted forged"}},
		"a record after the end":      {append(slices.Clone(export), forged), []string{"inserted forged"}},
		"retention after the end":     {append(slices.Clone(export), retention(tenant)), []string{"inserted"}},
		"another tenant's retention":  {insert(`"r-9"`, retention("other")), []string{"inserted"}},
		"entries out of place":        {edit(`"first":128`, `"first":128`, `"first":129`), []string{"rewritten"}},
		"a repeated record":           {insert(`"r-9"`, export[at(`"r-7"`)]), []string{"inserted r-7"}},
		"a line that is not JSON":     {insert(`"r-9"`, "hello\n"), []string{"inserted"}},
		"two records swapped":         {slices.Insert(remove(`"r-8"`), at(`"r-7"`), export[at(`"r-8"`)]), []string{"moved r-7"}},
		"no last line":                {export[:len(export)-1], []string{"cut"}},
		"a cut among the records":     {export[:at(`"r-139"`)], []string{"removed r-139", "cut"}},
		"no unsealed part":            {slices.Delete(remove(`"late"`), at(`"unsealed"`), at(`"unsealed"`)+1), []string{"edited"}},
		"records with their entries":  {slices.Delete(slices.Clone(export), 1, at(`"first":128`)), []string{"rewritten"}},
		"several, first first":        {slices.Delete(edit(`"r-9"`, `"ok"`, `"denied"`), at(`"r-3"`), at(`"r-4"`)), []string{"removed r-3", "edited r-9"}},
	} {
		assert.Equal(t, c.want, s.faults(strings.Join(c.lines, "")), name)
	}

	report := s.intact()
	assert.Equal(t, []int{141, 2, 1}, []int{report.Records, report.Changes, report.Unsealed})
	assert.Contains(t, report.String(), "Not yet sealed: 1, the oldest from ")
}

func (s *site) sign(statement proof.Statement) string {
	token, err := (*proof.Keys)(s.keys).Sign(statement)
	require.NoError(s.t, err)
	return token
}

// A gateway signs the export of whatever its database holds, so these have a good last line.
func TestRetentionExcusesNoChangeAndNoMoreRecordsThanWereSigned(t *testing.T) {
	t.Parallel()
	s := start(t, mcpgov.Options{})
	exportOf := func(c proof.Checkpoint, dropped proof.Tree, lines ...proof.Line) string {
		var export strings.Builder
		w := proof.NewWriter(&export)
		for _, l := range slices.Insert(lines, 0, proof.Line{Type: proof.BeginLine, Checkpoint: s.sign(c), Dropped: dropped}) {
			require.NoError(t, w.Line(l))
		}
		require.NoError(t, w.End((*proof.Keys)(s.keys)))
		return export.String()
	}
	entries := []proof.Entry{{Kind: proof.Change, ID: "1", At: 1}}
	var empty proof.Tree
	one := empty.Append(entries...)

	c := proof.Checkpoint{Tenant: tenant, Pruned: time.Now(), Records: one.Root(), Changes: empty.Root(), Dropped: empty.Root()}
	assert.Equal(t, []string{"rewritten"}, s.faults(exportOf(c, one)))
	c.Records, c.Changes = empty.Root(), one.Root()
	assert.Equal(t, []string{"removed revision 1"},
		s.faults(exportOf(c, empty, proof.Line{Type: proof.EntriesLine, Log: proof.Changes, Entries: proof.Pack(nil, entries)})))
}

func TestARecordCannotBeHiddenBehindItsDigest(t *testing.T) {
	t.Parallel()
	s := start(t, mcpgov.Options{})
	r := record("stray", payloadlog.OutcomeUnknownTool)
	r.PublisherID = ""
	s.write(r)
	full, withheld := slices.Collect(strings.Lines(s.export())), slices.Collect(strings.Lines(exportOf(t, s.Gateway, fixture.Platform)))
	require.Contains(t, withheld[2], `"withheld"`)
	full[2] = withheld[2]
	assert.Equal(t, []string{"edited"}, s.faults(strings.Join(full, "")))
}

func TestTheLayoutOfAnExportDoesNotMatter(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		s := start(t, mcpgov.Options{Store: open()})
		const odd = "<a>\xff\xfe\x00\u2028é\xed\xa0\x80"
		r := record("odd", payloadlog.OutcomeFailed)
		r.Subject, r.Reason, r.Request, r.Response = odd, odd, &payloadlog.Payload{Text: odd, Size: 9, Truncated: true}, &payloadlog.Payload{}
		r.Claims, r.Provenance.Source = &payloadlog.Claims{Roles: []string{odd}, Scopes: []string{}, Custom: map[string][]string{odd: nil}}, odd
		s.write(r)
		export := s.export()

		var sorted strings.Builder
		for line := range strings.Lines(export) {
			var value any
			require.NoError(t, json.Unmarshal([]byte(line), &value))
			require.NoError(t, json.NewEncoder(&sorted).Encode(value))
		}
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(export)
		require.NoError(t, err)
		for name, text := range map[string]string{
			"as it is": export, "encoded again": sorted.String(), "UTF-16": utf16, "no last newline": strings.TrimSpace(export),
			"BOM, CRLF and blank lines": "\ufeff" + strings.ReplaceAll(export, "\n", "\r\n\r\n"),
		} {
			report, err := s.verify(text)
			require.NoError(t, err, name)
			assert.Equal(t, 1, report.Records, name)
		}
	})
}

func TestWhatCannotBeCheckedDoesNotPass(t *testing.T) {
	t.Parallel()
	s, other := start(t, mcpgov.Options{}), start(t, mcpgov.Options{Ledger: keysOf(t, "b")})
	export, otherExport := s.export(), other.export()
	relabel := func(statement, as proof.Statement) string {
		return as.Label() + strings.TrimPrefix(s.sign(statement), statement.Label())
	}
	for want, check := range map[string]func() (*ledger.Report, error){
		"is empty":                func() (*ledger.Report, error) { return s.verify("\n") },
		"does not begin":          func() (*ledger.Report, error) { return s.verify(export[strings.Index(export, "\n")+1:]) },
		"signed with another key": func() (*ledger.Report, error) { return s.verify(otherExport) },
		"is of tenant acme":       func() (*ledger.Report, error) { return s.verify(export, s.sign(proof.Checkpoint{Tenant: "other"})) },
		"of another kind":         func() (*ledger.Report, error) { return s.verify(export, relabel(proof.Ending{}, proof.Checkpoint{})) },
		"statement of another": func() (*ledger.Report, error) {
			return s.verify(export, relabel(proof.Checkpoint{Tenant: tenant}, proof.Ending{}))
		},
		"earlier checkpoint cannot be trusted": func() (*ledger.Report, error) { return s.verify(export, other.checkpoints()...) },
		"no public key":                        func() (*ledger.Report, error) { return ledger.Verify(strings.NewReader(export), nil) },
		"begins with mcpgov+":                  func() (*ledger.Report, error) { return ledger.Verify(strings.NewReader(export), []string{"secret"}) },
	} {
		report, err := check()
		assert.Nil(t, report, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnEarlierCheckpointShowsACutTailAndAnotherHistory(t *testing.T) {
	t.Parallel()
	s := start(t, mcpgov.Options{})
	s.write(records("r", 3)...)
	short := s.export()
	s.write(records("s", 3)...)
	s.export()
	checkpoints := s.checkpoints()
	s.write(records("t", 3)...)
	report := s.intact(append(checkpoints, "mcpgov-checkpoint.from-a-caller")...)
	assert.Equal(t, []int{len(checkpoints), 1}, []int{report.Extends, report.Ignored})
	assert.Equal(t, []string{"cut"}, s.faults(short, checkpoints...))

	fork, err := proof.Open[proof.Checkpoint](checkpoints[len(checkpoints)-1], (*proof.Keys)(s.keys).Verifiers())
	require.NoError(t, err)
	fork.Records.Hash[0]++
	assert.Equal(t, []string{"rewritten"}, s.faults(s.export(), s.sign(fork)))

	again := start(t, mcpgov.Options{})
	again.write(records("u", 9)...)
	again.intact()
	assert.Equal(t, "rewritten", again.faults(again.export(), checkpoints...)[0])
}
