package web

import (
	"crypto/rand"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"
)

// functions are what templates may call.
func functions() template.FuncMap {
	return template.FuncMap{
		"link":          link,
		"join":          strings.Join,
		"contains":      slices.Contains[[]string],
		"lines":         filledLines,
		"indented":      indented,
		"count":         count,
		"place":         place,
		"sentence":      sentence,
		"some":          someOf,
		"approvalRule":  approvalRule,
		"revealed":      revealed,
		"revealedLines": revealedLines,
		"token":         rand.Text,
		"when":          when,
		"ago":           ago,
	}
}

func when(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05") + " UTC" }

// link returns the address of a page, relative to the mount.
func link(segments ...string) string {
	escaped := make([]string, len(segments))
	for i, segment := range segments {
		escaped[i] = url.PathEscape(segment)
	}
	return strings.Join(escaped, "/")
}

// sentence capitalises a message that begins with a plain word. Anything else
// there, such as a quotation or a path, is someone's text, and stays as it is.
func sentence(message string) string {
	word, _, _ := strings.Cut(message, " ")
	if word = strings.TrimSuffix(word, ":"); word == "" || strings.ContainsFunc(word, func(c rune) bool { return c < 'a' || c > 'z' }) {
		return message
	}
	return strings.ToUpper(message[:1]) + message[1:]
}

// count returns "1 tool" or "2 tools".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// someOf joins the first few names, and counts the rest.
func someOf(names []string) string {
	if len(names) <= namesPerCell {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesPerCell], ", "), len(names)-namesPerCell)
}
