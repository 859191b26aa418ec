package discovery

import (
	"context"
	"iter"
	"sync"
)

// A Ranker answers search_tools. It must be safe for concurrent use.
type Ranker interface {
	// Rank returns the names of up to q.Limit of q.Tools, the best first. An
	// error, a panic or the name of any other tool fails the search.
	//
	// It must not change a Document. A gateway passes the same pointer for as long
	// as a tool stays the same, so work such as an embedding can be kept by it.
	Rank(ctx context.Context, q Query) ([]string, error)
}

// A Query is one search.
type Query struct {
	// Text is the client's own words.
	Text string
	// Tools are exactly those that the caller may use.
	Tools []*Document
	// Limit is the most names to return. Zero means no limit.
	Limit int
	// ReportWeak, if not nil, is for Rank to call before it returns, if even its best tool is a
	// poor match. The client is then told so, and offered the groups of its tools to browse.
	ReportWeak func() `json:"-"`
}

// A Document is what a search knows of one tool. It keeps its own index from
// the first search on, and must not be changed or copied after that.
type Document struct {
	Name        string
	Title       string
	Description string
	Keywords    Keywords
	// Group names the tool's mapping or exposure, and Tags are those of its OpenAPI operation.
	Group    string
	Tags     []string
	ReadOnly bool
	// Fields are the names of the arguments, as [Fields] finds them.
	Fields []string
	// Details, if not nil, yields the names, descriptions and allowed values of the outer fields of
	// the arguments and the result. A gateway works them out each time, and keeps none of them.
	Details iter.Seq[string] `json:"-"`

	once  sync.Once
	index index
}
