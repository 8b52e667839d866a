/* A number is a sign and a scale in one byte, and then its digits in base 100, without the zeros at
 * either end. The scale is the power of 100 that the first of them stands for. In a negative number
 * all of these are inverted, and a last byte above any digit makes a prefix sort last. */
#include "item/number.h"

#include <mpdecimal.h>

enum {
    DIGITS_MAX = 38,
    PAIRS_MAX = DIGITS_MAX / 2 + 1, /* the digits may start in the middle of a pair */
    POWER_MIN = -130,               /* of ten, for the first digit */
    POWER_MAX = 125,
    SCALE_MIN = POWER_MIN / 2,
    POSITIVE = 0x80, /* and on its own, zero */
    NEGATIVE_END = 100,
};

/* The digits from the first to the last that is not zero; none for zero. */
struct decimal {
    bool negative;
    int64_t power; /* of ten, for the first digit */
    size_t count;  /* may be more than are kept */
    uint8_t digits[DIGITS_MAX];
};

static int too_precise(struct error *error)
{
    return error_set(error, ERROR_VALIDATION,
                     "Attempting to store more than 38 significant digits in a Number");
}

static int check(const struct decimal *decimal, struct error *error)
{
    if (decimal->count > DIGITS_MAX)
        return too_precise(error);
    if (decimal->power >= POWER_MIN && decimal->power <= POWER_MAX)
        return 0;
    bool over = decimal->power > POWER_MAX;
    return error_set(
        error, ERROR_VALIDATION,
        "Number %s. Attempting to store a number with magnitude %s than supported range",
        over ? "overflow" : "underflow", over ? "larger" : "smaller");
}

static void encode(const struct decimal *decimal, struct number *number)
{
    *number = (struct number){.size = 1, .data = {POSITIVE}};
    if (!decimal->count)
        return;
    size_t above_min = (size_t)(decimal->power - POWER_MIN);
    number->data[0] += above_min / 2;
    size_t place = above_min % 2 ? 2 : 3; /* two to a byte: tens, then ones */
    for (size_t i = 0; i < decimal->count; i++, place++)
        number->data[place / 2] += decimal->digits[i] * (place % 2 ? 1 : 10);
    number->size = (place + 1) / 2;
    if (!decimal->negative)
        return;
    number->data[0] = (uint8_t)~number->data[0];
    for (size_t i = 1; i < number->size; i++)
        number->data[i] = 99 - number->data[i];
    number->data[number->size++] = NEGATIVE_END;
}

/* Damage gives some other number, within the range. */
static void decode(struct bytes body, struct decimal *decimal)
{
    *decimal = (struct decimal){.negative = body.size && body.data[0] < POSITIVE};
    if (body.size < 2)
        return;
    size_t pairs = MIN(body.size - 1 - decimal->negative, PAIRS_MAX);
    int scale = (decimal->negative ? POSITIVE - 1 - body.data[0] : body.data[0] - POSITIVE);
    decimal->power = 2 * (scale + SCALE_MIN) + 1;
    size_t count = 0;
    for (size_t i = 1; i <= pairs; i++) {
        unsigned pair = MIN(body.data[i], 99);
        if (decimal->negative)
            pair = 99 - pair;
        if (i == 1 && pair < 10)
            decimal->power--;
        else if (count < DIGITS_MAX)
            decimal->digits[count++] = (uint8_t)(pair / 10);
        if (count < DIGITS_MAX && (i < pairs || pair % 10))
            decimal->digits[count++] = pair % 10;
    }
    decimal->count = count;
}

static bool take(struct bytes *text, uint8_t character)
{
    bool found = text->size && text->data[0] == character;
    *text = bytes_skip(*text, found);
    return found;
}

/* Whether it is a minus. */
static bool take_sign(struct bytes *text)
{
    return !take(text, '+') && take(text, '-');
}

static bool starts_with_digit(struct bytes text)
{
    return text.size && text.data[0] >= '0' && text.data[0] <= '9';
}

/* Takes digits with at most one point among them. False if there is no digit. */
static bool take_digits(struct bytes *text, struct decimal *decimal)
{
    size_t seen = 0, zeros = 0, whole = SIZE_MAX; /* zeros: before the first other digit */
    for (;; *text = bytes_skip(*text, 1), seen++) {
        if (whole == SIZE_MAX && take(text, '.'))
            whole = seen;
        if (!starts_with_digit(*text))
            break;
        uint8_t digit = text->data[0] - '0';
        if (!digit) {
            zeros += !decimal->count;
            continue;
        }
        decimal->count = seen - zeros + 1;
        if (decimal->count <= DIGITS_MAX)
            decimal->digits[decimal->count - 1] = digit;
    }
    /* DynamoDB checks the range of a zero too, by its last digit. */
    zeros -= !decimal->count;
    decimal->power = (int64_t)MIN(whole, seen) - (int64_t)zeros - 1;
    return seen > 0;
}

/* False if there is no digit, or the exponent does not fit in 64 bits. */
static bool take_exponent(struct bytes *text, struct decimal *decimal)
{
    bool negative = take_sign(text);
    if (!starts_with_digit(*text))
        return false;
    int64_t exponent = 0;
    for (; starts_with_digit(*text); *text = bytes_skip(*text, 1)) {
        if (__builtin_mul_overflow(exponent, 10, &exponent) ||
            __builtin_add_overflow(exponent, text->data[0] - '0', &exponent))
            return false;
    }
    exponent = MIN(exponent, INT64_MAX / 2); /* still out of range, with room for the sum */
    decimal->power += negative ? -exponent : exponent;
    return true;
}

int number_parse(struct bytes text, struct number *number, struct error *error)
{
    struct bytes rest = text;
    struct decimal decimal = {.negative = take_sign(&rest)};
    bool valid = take_digits(&rest, &decimal);
    if (valid && (take(&rest, 'e') || take(&rest, 'E')))
        valid = take_exponent(&rest, &decimal);
    if (!valid || rest.size)
        return error_set(error, ERROR_VALIDATION,
                         "The parameter cannot be converted to a numeric value%s%.*s",
                         text.size ? ": " : "", BYTES_FORMAT(text));
    TRY(check(&decimal, error));
    encode(&decimal, number);
    return 0;
}

/* Sets the digits to those of an integer of at most 38 digits, times 10 to the `exponent`. */
static void set_coefficient(struct decimal *decimal, const uint64_t words[2], int64_t exponent)
{
    uint8_t digits[DIGITS_MAX] = {0}; /* lowest first */
    size_t low = 0, high = 0;
    for (size_t i = 0; i < 2; i++) {
        size_t place = i * MPD_RDIGITS;
        for (uint64_t word = words[i]; word; word /= 10, high = place)
            digits[place++] = word % 10;
    }
    while (low < high && !digits[low])
        low++;
    decimal->count = high - low;
    decimal->power = high ? exponent + (int64_t)high - 1 : 0;
    for (size_t i = 0; i < decimal->count; i++)
        decimal->digits[i] = digits[high - 1 - i];
}

void number_of_count(uint32_t count, struct number *number)
{
    struct decimal decimal = {0};
    set_coefficient(&decimal, (uint64_t[]){count, 0}, 0);
    encode(&decimal, number);
}

size_t number_format(struct bytes body, uint8_t text[static NUMBER_TEXT_MAX])
{
    struct decimal decimal;
    decode(body, &decimal);
    size_t size = 0;
    if (decimal.negative)
        text[size++] = '-';
    int64_t last = decimal.power + 1 - (int64_t)decimal.count;
    for (int64_t power = MAX(decimal.power, 0); power >= MIN(last, 0); power--) {
        if (power == -1)
            text[size++] = '.';
        text[size] = '0';
        if (power <= decimal.power && power >= last)
            text[size] += decimal.digits[decimal.power - power];
        size++;
    }
    return size;
}

/* A libmpdec number with room for any sum of two of ours, so that libmpdec never allocates. */
struct operand {
    mpd_t mpd;
    mpd_uint_t words[MPD_MINALLOC_MAX];
};

_Static_assert(2 * MPD_RDIGITS == DIGITS_MAX, "a coefficient is two of libmpdec's words");

static void operand_set(struct operand *operand, struct bytes body)
{
    struct decimal decimal;
    decode(body, &decimal);
    operand->words[0] = operand->words[1] = 0;
    for (size_t i = 0; i < decimal.count; i++) {
        mpd_uint_t *word = &operand->words[(decimal.count - 1 - i) / MPD_RDIGITS];
        *word = *word * 10 + decimal.digits[i];
    }
    operand->mpd = (mpd_t){
        .flags = MPD_STATIC | MPD_STATIC_DATA | (decimal.negative ? MPD_NEG : MPD_POS),
        .exp = decimal.power + 1 - (int64_t)decimal.count,
        .len = operand->words[1] ? 2 : 1,
        .alloc = COUNT_OF(operand->words),
        .data = operand->words,
    };
    mpd_setdigits(&operand->mpd);
}

int number_add(struct bytes a, struct bytes b, bool subtract, struct number *result,
               struct error *error)
{
    mpd_context_t context;
    mpd_maxcontext(&context);
    context.prec = DIGITS_MAX;
    struct operand left, right, sum;
    operand_set(&left, a);
    operand_set(&right, b);
    operand_set(&sum, NO_BYTES);
    uint32_t status = 0;
    (subtract ? mpd_qsub : mpd_qadd)(&sum.mpd, &left.mpd, &right.mpd, &context, &status);
    INVARIANT(mpd_isstatic_data(&sum.mpd) && mpd_isfinite(&sum.mpd));
    if (status & MPD_Inexact)
        return too_precise(error);

    struct decimal decimal = {.negative = mpd_isnegative(&sum.mpd)};
    set_coefficient(&decimal, (uint64_t[]){sum.words[0], sum.mpd.len > 1 ? sum.words[1] : 0},
                    sum.mpd.exp);
    TRY(check(&decimal, error));
    encode(&decimal, result);
    return 0;
}
