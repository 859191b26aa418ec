package discovery_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/discovery"
)

func library() []*discovery.Document {
	return []*discovery.Document{
		{Name: "deleteBook"}, {Name: "deleteBookCover"}, {Name: "getBook"}, {Name: "listBooks"}, {Name: "update_book"},
		{Name: "rotateAPIKeys"}, {Name: "shortenURLs"}, {Name: "getReadingList"}, {Name: "createInterLibraryLoan"},
		{Name: "getlatefee", Description: "Get the late fee."}, {Name: "waiveFee", Description: "For a late return."},
		{Name: "op1", Description: "Allocates a shelf. Categories are kept."},
		{Name: "op2", Fields: []string{"postal_code"}},
		{Name: "op3", Title: "Bücher ausleihen"},
		{Name: "op4", Description: "予約を取り消す"},
	}
}

func TestBM25PutsTheRightToolFirst(t *testing.T) {
	tools := library()
	for query, want := range map[string]string{
		"get rid of a book":       "deleteBook",
		"erase the book's cover":  "deleteBookCover",
		"look up a book":          "getBook",
		"which books do we have?": "listBooks",
		"rename a book":           "update_book",
		"api key":                 "rotateAPIKeys",
		"url":                     "shortenURLs",
		"readinglist":             "getReadingList",
		"request an ILL":          "createInterLibraryLoan",
		"late fee":                "getlatefee",
		"allocation":              "op1",
		"category":                "op1",
		"postalCode":              "op2",
		"BÜCHER":                  "op3",
		"予約":                      "op4",
		"deleteBookCover":         "deleteBookCover",
	} {
		names, err := discovery.BM25{}.Rank(t.Context(), discovery.Query{Text: query, Tools: tools, Limit: 1})
		require.NoError(t, err)
		assert.Equal(t, []string{want}, names, query)
	}
}

func TestBM25LeavesOutWhatDoesNotMatch(t *testing.T) {
	for _, query := range []string{"", "the of", "zebra", "\xff\x00 ?"} {
		names, err := discovery.BM25{}.Rank(t.Context(), discovery.Query{Text: query, Tools: append(library(), &discovery.Document{}), Limit: 5})
		require.NoError(t, err)
		assert.Empty(t, names, query)
	}
	names, err := discovery.BM25{}.Rank(t.Context(), discovery.Query{Text: "book", Limit: 5})
	require.NoError(t, err)
	assert.Empty(t, names)
}

func TestBM25DoesNotDependOnTheOrderOfTheTools(t *testing.T) {
	tools := library()
	want, err := discovery.BM25{}.Rank(t.Context(), discovery.Query{Text: "erase a book", Tools: tools, Limit: 10})
	require.NoError(t, err)
	require.Len(t, want, 5)
	slices.Reverse(tools)
	got, err := discovery.BM25{}.Rank(t.Context(), discovery.Query{Text: "erase a book", Tools: tools, Limit: 10})
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestBM25StopsWhenItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := discovery.BM25{}.Rank(ctx, discovery.Query{Text: "book", Tools: library(), Limit: 5})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAnInterruptedSearchStopsIndexingAndTheNextGoesOnFromThere(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tools := library()
	indexed := make([]int, len(tools))
	for i, d := range tools {
		d.Details = func(func(string) bool) { indexed[i]++; cancel() }
	}
	_, err := discovery.BM25{}.Rank(ctx, discovery.Query{Text: "book", Tools: tools})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []int{1, 0}, indexed[:2])

	var searches sync.WaitGroup
	for range 4 {
		searches.Go(func() {
			names, err := discovery.BM25{}.Rank(t.Context(), discovery.Query{Text: "late fee", Tools: tools, Limit: 1})
			assert.NoError(t, err)
			assert.Equal(t, []string{"getlatefee"}, names)
		})
	}
	searches.Wait()
	assert.Equal(t, slices.Repeat([]int{1}, len(tools)), indexed)
}

func TestKeywordsAreSeparatedAsPeopleTypeThem(t *testing.T) {
	assert.Equal(t, []string{"find", "look up", "検索", "探す", "查找"}, discovery.Keywords(" find; look up,\r\n検索、探す，查找,").List())
}

func TestFieldsAreTheNamesOfPropertiesAndNotOfKeywordsOrData(t *testing.T) {
	fields, err := discovery.Fields(json.RawMessage(`{"properties":{"title":{"default":{"properties":{"no":1}}},
		"properties":{"items":{"anyOf":[{"properties":{"deep":true,"title":{}}}]}}},"patternProperties":{"^x":{}}}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"deep", "properties", "title"}, fields)
	_, err = discovery.Fields(json.RawMessage(`{"properties":{"a":`))
	assert.Error(t, err)
}

// BenchmarkBM25 searches 12,000 tools of about 90 terms each, as real ones have.
func BenchmarkBM25(b *testing.B) {
	tools := make([]*discovery.Document, 12_000)
	for i := range tools {
		details := make([]string, 70)
		for j := range details {
			details[j] = fmt.Sprintf("word%d", (i+j*j)%5000)
		}
		tools[i] = &discovery.Document{
			Name: fmt.Sprintf("deleteBook_%d", i%2000), Description: "Removes a book from its shelf.",
			Group: strconv.Itoa(i / 60), Tags: []string{strconv.Itoa(i / 6)}, Details: slices.Values(details),
		}
	}
	query := discovery.Query{Text: "get rid of an old book on my shelf", Tools: tools, Limit: 10}
	_, err := discovery.BM25{}.Rank(b.Context(), query)
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		_, err := discovery.BM25{}.Rank(b.Context(), query)
		require.NoError(b, err)
	}
}

func TestARankingWithNoLimitHoldsEveryMatch(t *testing.T) {
	tools := library()
	want, err := discovery.BM25{}.Rank(t.Context(), discovery.Query{Text: "book", Tools: tools, Limit: len(tools)})
	require.NoError(t, err)
	require.Greater(t, len(want), 1)
	got, err := discovery.BM25{}.Rank(t.Context(), discovery.Query{Text: "book", Tools: tools})
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
