package discovery_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/discovery"
)

// Each right tool has a rival that matches the query too.
func TestARequestInAnEndUsersWordsFindsItsTool(t *testing.T) {
	type tool = discovery.Document
	for _, c := range []struct {
		name, query  string
		right, rival *tool
	}{
		{"a verb for its noun", "approve the expense", &tool{Name: "expenseApproval"}, &tool{Name: "expenseAccount"}},
		{"a noun for its verb", "expense approvals", &tool{Name: "expenseApprove"}, &tool{Name: "expenseAmend"}},
		{"an irregular form", "parcels sold", &tool{Name: "parcelSell"}, &tool{Name: "parcelCount"}},
		{"a compound", "the ledger webhook", &tool{Name: "ledgerHook"}, &tool{Name: "ledgerBook"}},
		{"a verb and its particle", "vault backed up", &tool{Name: "vaultBackup"}, &tool{Name: "vaultAlarm"}},
		{"two initials", "open PRs", &tool{Name: "listPullRequests"}, &tool{Name: "listIssues"}},
		{"a question for a plain noun", "are there any refunds?", &tool{Name: "refunds_v2", ReadOnly: true}, &tool{Name: "refunds_v1"}},
		{"a question for a read", "badge colours, anyone?", &tool{Name: "listBadges"}, &tool{Name: "createBadges"}},
		{"an unknown verb for a write", "backdate this ledger to Monday", &tool{Name: "updateLedger"}, &tool{Name: "getLedger"}},
		{"an action in a later clause", "the vault broke down badly, erase it", &tool{Name: "removeVault"}, &tool{Name: "createVault"}},
		{"a wish without a verb", "we no longer need that vault", &tool{Name: "deleteVault"}, &tool{Name: "createVault"}},
		{"a verb despite such a wish", "list vaults that we no longer need", &tool{Name: "listVaults"}, &tool{Name: "deleteVaults"}},
		{
			"a parameter's description", "overdue loans",
			&tool{Name: "loans_2", Details: slices.Values([]string{"Only those that are overdue."})}, &tool{Name: "loans_1"},
		},
		{"an enum's value", "frozen cards", &tool{Name: "cards_2", Details: slices.Values([]string{"CARD_FROZEN"})}, &tool{Name: "cards_1"}},
		{"a tag", "payroll runs", &tool{Name: "runs_2", Tags: []string{"Payroll"}}, &tool{Name: "runs_1"}},
		{"a keyword", "reader", &tool{Name: "op2", Keywords: "borrower, reader"}, &tool{Name: "op1", Description: "Bans a reader."}},
		{"a keyword that is a phrase", "look up", &tool{Name: "op2", Keywords: "find, look up", ReadOnly: true}, &tool{Name: "op1", ReadOnly: true}},
		{
			"a name that says nothing", "rename the shelf",
			&tool{Name: "put_things_id", Title: "Update shelf"}, &tool{Name: "put_shelf_lock_id", Title: "Update shelf lock"},
		},
		{
			"a telling word over a common verb", "get a commit's diffstat",
			&tool{Name: "compareCommits", Title: "Diffstat", ReadOnly: true}, &tool{Name: "getCommit", ReadOnly: true},
		},
		{"a value for its kind", "patron lena@example.com", &tool{Name: "patronByEmail"}, &tool{Name: "patronByCard"}},
		{"a name made of filler", "next", &tool{Name: "next"}, &tool{Name: "back"}},
		{
			"a word that only a neighbour has", "cancel the flight",
			&tool{Name: "cancelTrip", Tags: []string{"trips"}}, &tool{Name: "cancelMeal", Tags: []string{"meals"}},
		},
	} {
		tools := []*tool{c.rival, c.right, {Name: "listTrips", Tags: []string{"trips"}, Fields: []string{"flight"}}}
		for _, other := range []string{"getAuthor", "getLoan", "getPatron", "getFee"} {
			tools = append(tools, &tool{Name: other})
		}
		names, err := discovery.BM25{}.Rank(t.Context(), discovery.Query{Text: c.query, Tools: tools, Limit: 1})
		require.NoError(t, err)
		assert.Equal(t, []string{c.right.Name}, names, c.name)
	}
}

func TestBM25ReportsASearchThatMatchesLittleAsWeak(t *testing.T) {
	for query, want := range map[string]bool{
		"get rid of a book": false, "late fee": false, "rotate the API keys": false,
		"zebra": true, "get the weather in Lisbon": true, "how tall is the oak shelf in the cellar?": true,
	} {
		weak := false
		_, err := discovery.BM25{}.Rank(t.Context(), discovery.Query{Text: query, Tools: library(), ReportWeak: func() { weak = true }})
		require.NoError(t, err)
		assert.Equal(t, want, weak, query)
	}
}
