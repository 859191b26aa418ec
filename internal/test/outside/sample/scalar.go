package sample

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"
)

// number picks a multiple of some step within the bounds, near zero if they allow.
func (g *generator) number(chosen schemas, integer bool) json.Number {
	step := big.NewRat(1, 8)
	if integer {
		step = big.NewRat(1, 1)
	}
	var low, high *big.Rat
	for _, s := range chosen {
		if s.MultipleOf != nil {
			step = s.MultipleOf
		}
		for _, bound := range []*big.Rat{s.Minimum, s.ExclusiveMinimum} {
			if bound != nil && (low == nil || bound.Cmp(low) > 0) {
				low = bound
			}
		}
		for _, bound := range []*big.Rat{s.Maximum, s.ExclusiveMaximum} {
			if bound != nil && (high == nil || bound.Cmp(high) < 0) {
				high = bound
			}
		}
	}
	if integer {
		step = new(big.Rat).SetInt(step.Num())
	}
	steps := func(bound *big.Rat) *big.Int {
		q := new(big.Rat).Quo(bound, step)
		return new(big.Int).Div(q.Num(), q.Denom())
	}

	// A guess that lands on an exclusive bound is caught by validation, and made again.
	first, count := big.NewInt(1), big.NewInt(100)
	if high != nil {
		if last := steps(high); last.Cmp(count) < 0 {
			first.Sub(last, big.NewInt(99))
		}
	}
	if low != nil && steps(low).Cmp(first) > 0 {
		first = steps(low)
		if high != nil {
			if room := new(big.Int).Sub(steps(high), first); room.Sign() >= 0 && room.Cmp(count) < 0 {
				count.SetInt64(room.Int64() + 1)
			}
		}
	}
	n := new(big.Rat).SetInt(first.Add(first, big.NewInt(g.Int64N(count.Int64()))))
	digits, _ := n.Mul(n, step).FloatPrec() // A multiple of a decimal is one.
	return json.Number(n.FloatString(digits))
}

func (g *generator) text(chosen schemas) (string, error) {
	least, most := 0, math.MaxInt
	var format string
	var patterns []string
	for _, s := range chosen {
		least = max(least, orElse(s.MinLength, 0))
		most = min(most, orElse(s.MaxLength, most))
		if s.Pattern != nil {
			// What merely fits a pattern, as of a media type, may name nothing that exists.
			if s.Default != nil && s.Pattern.MatchString(fmt.Sprint(*s.Default)) {
				return fmt.Sprint(*s.Default), nil
			}
			patterns = append(patterns, s.Pattern.String())
		}
		if s.Format != nil {
			format = s.Format.Name
		}
		if s.ContentEncoding != nil {
			format = "byte"
		}
	}
	length := min(max(least, 3+g.IntN(8)), most)
	if text, ok := g.formatted(format, length); ok && (patterns == nil || g.IntN(2) == 0) {
		return text, nil
	}
	if patterns != nil {
		return g.matching(pick(g, patterns), least)
	}
	text := []rune(g.letters(length))
	if length >= 3 && g.IntN(2) == 0 {
		// Something that a URL, a form or XML must escape.
		text[length/2] = pick(g, []rune(` &+=/?#%<"é`))
	}
	return string(text), nil
}

func (g *generator) formatted(format string, length int) (string, bool) {
	moment := time.Unix(1_700_000_000+g.Int64N(1e8), 0).UTC()
	switch format {
	case "date-time":
		return moment.Format(time.RFC3339), true
	case "date":
		return moment.Format(time.DateOnly), true
	case "time":
		return moment.Format("15:04:05Z"), true
	case "duration":
		return fmt.Sprintf("P%dDT%dH", 1+g.IntN(30), 1+g.IntN(23)), true
	case "uuid":
		return fmt.Sprintf("%08x-0000-4000-8000-%012x", g.Uint32(), g.Uint64N(1<<48)), true
	case "uri", "url", "iri", "uri-reference", "iri-reference", "uri-template":
		return "https://example.com/" + g.letters(4), true
	case "email", "idn-email":
		return g.letters(5) + "@example.com", true
	case "hostname", "idn-hostname":
		return g.letters(5) + ".example.com", true
	case "ipv4":
		return fmt.Sprintf("192.0.2.%d", g.IntN(256)), true
	case "ipv6":
		return fmt.Sprintf("2001:db8::%x", g.IntN(1<<16)), true
	case "json-pointer":
		return "/" + g.letters(4), true
	case "byte":
		return base64.StdEncoding.EncodeToString([]byte(g.letters((length + 3) / 4 * 3))), true
	}
	return "", false
}

func (g *generator) letters(n int) string {
	var text strings.Builder
	for range n {
		text.WriteByte(byte('a' + g.IntN(26)))
	}
	return text.String()
}
