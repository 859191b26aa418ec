package main

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// description is the directory's OpenAPI file.
//
//go:embed directory.yaml
var description []byte

// directoryToken is the credential that the directory asks of the gateway.
const directoryToken = "sample-directory-token"

// A person is a record of the directory, under its own cryptic field names.
type person struct {
	Name        string   `json:"prsn_nm"`
	Role        string   `json:"rl_cd"`
	Topics      []string `json:"kw_lst"`
	Employee    int      `json:"emp_no"`
	institution string
}

// searchPeople is the API that the example publishes. It returns two people a page.
func searchPeople(w http.ResponseWriter, r *http.Request) {
	const pageSize = 2
	if r.Header.Get("Authorization") != "Bearer "+directoryToken {
		http.Error(w, "a token is required", http.StatusUnauthorized)
		return
	}
	query := r.URL.Query()
	found := slices.DeleteFunc([]person{
		{"Example Person A", "faculty", []string{"agentic AI"}, 4101, "ai4x"},
		{"Example Person B", "faculty", []string{"agentic AI", "learning analytics"}, 4102, "ai4x"},
		{"Example Person C", "student", []string{"agentic AI"}, 4103, "ai4x"},
		{"Example Person D", "faculty", []string{"agentic AI", "robotics"}, 4104, "ai4x"},
		{"Example Person E", "faculty", []string{"agentic AI"}, 7001, "elsewhere"},
	}, func(p person) bool {
		onTopic := slices.ContainsFunc(p.Topics, func(topic string) bool { return strings.EqualFold(topic, query.Get("kw_txt")) })
		return !onTopic || p.institution != query.Get("inst_id") || query.Has("rl_cd") && p.Role != query.Get("rl_cd")
	})
	if len(found) > pageSize {
		found = found[:pageSize]
		w.Header().Set("Link", `<?pg=2>; rel="next"`)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Last-Modified", "Sat, 10 Jan 2026 00:00:00 GMT")
	_ = json.NewEncoder(w).Encode(found) // It fails only if the client has gone.
}
