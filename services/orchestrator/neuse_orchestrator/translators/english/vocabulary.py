"""Words sorted by what they mean for a single frame. Verbs and nouns are in their dictionary form."""

from neuse_orchestrator.translators.english.lexicon import word_set

# How a video is shot or rendered.
STYLE = word_set("""
    cinematic cinematography photorealistic realistic hyperrealistic hyper-realistic ultra-realistic photoreal
    realism hd uhd hdr fps resolution quality detailed detail masterpiece bokeh lens lighting render rendering
    rendered cgi anime animation animated cartoon style stylized aesthetic grain grading graded palette tone
    contrast focus slow-motion slowmo timelapse time-lapse hyperlapse close-up closeup macro angle wide-angle shot
    footage handheld pov dolly gimbal anamorphic vfx unreal octane artstation trending award-winning documentary
    vintage retro noir watercolor pixar ghibli depth ratio composition exposure saturation color colour motion blur
    blurry watermark subtitle caption artifact distortion cut transition loop volumetric monochrome film
    high-quality text logo high-resolution ultra-detailed 2d 3d photography photo telephoto tripod steadicam
    tracking pan zoom tilt push-in pull-back pull-out perspective framing two-shot wide medium aerial overhead
    top-down low-angle high-angle eye-level slow-mo ots cu ecu mcu ws backlight flare pacing timing edit crossfade
    montage b-roll vlog commercial sync look feel mood atmosphere ambiance vibe cinemagraph camera view illustration
    art claymation stop-motion close static insert frame texture grainy vision trailer""")
# What no story is about, even as the subject of a verb.
FILMING = word_set("""
    camera lighting lens style focus shot scene video clip footage view angle perspective composition mood tone
    atmosphere ambiance palette aesthetic cinematography sequence close-up closeup transition pacing depth viewer""")

# Praise and mood, which a scorer cannot be asked to confirm.
MOODS = word_set("""
    beautiful majestic serene stunning gorgeous cute adorable lovely peaceful tranquil epic dramatic moody dreamy
    mysterious magical elegant graceful stylish charming breathtaking cozy cosy vibrant rich gentle sudden lone
    lonely curious playful brave quiet lively bustling picturesque nostalgic melancholic whimsical eerie ethereal
    amazing cinematic photorealistic realistic entire whole same single""")

SOUNDS = word_set("""
    sound noise music melody song soundtrack tune voice voiceover voice-over narrator narration dialogue audio echo
    thunder silence whisper hum buzz roar footstep laughter applause alarm doorbell siren chime beat rhythm sfx jazz
    birdsong ambience chatter murmur reverb chord whoosh hiss rumble drumroll score asmr bgm strings clatter""")
UNSEEN_NOUNS = SOUNDS | word_set("""
    ambiance smell scent aroma fragrance odor odour stench taste flavor flavour wind breeze temperature warmth mood
    atmosphere feeling sense emotion vibe tension attention dynamic energy nostalgia love hope joy sadness fear
    grief happiness loneliness peace freedom justice truth meaning idea concept thought memory time movement
    presence essence beauty wonder surprise suspense drama error viewer life nothing everything moment""")
SOUND_VERBS = word_set("""
    bark sing chirp tweet crow howl roar growl meow purr moo neigh quack hum buzz ring beep tick chime honk sound
    echo whistle whisper murmur rumble crackle creak squeak rustle sizzle hiss blare hoot croak scream snore quiet
    sigh""")
MIND_VERBS = word_set("""
    hear listen think wonder remember feel realize realise decide know believe hope wish want love imagine forget
    understand consider ponder notice detect sense recall enjoy symbolize represent evoke convey embody exude
    emphasize highlight showcase enhance suggest""")
UNSEEN_VERBS = (
    SOUND_VERBS | MIND_VERBS | word_set("say ask reply shout yell exclaim mutter announce speak tell explain")
)
UNSEEN_STATES = word_set("silent quiet loud noisy audible fragrant warm cold hot ready heard")
DESCRIBING_VERBS = word_set("be have wear seem feature")

WOMEN = word_set("woman girl lady mother mom daughter grandmother queen princess waitress")
MEN = word_set("man boy guy gentleman father dad son grandfather king prince")
PEOPLE = (
    WOMEN
    | MEN
    | word_set("""
    person child kid baby toddler people chef cook artist musician magician scientist student doctor nurse soldier
    knight wizard witch astronaut athlete pilot teenager pedestrian cyclist tourist friend owner someone somebody he
    she player dancer singer runner swimmer rider driver farmer gardener waiter worker teacher painter baker surfer
    skier skater hiker climber barista clown pirate detective officer firefighter fisherman warrior couple customer""")
)
ANIMALS = word_set("""
    dog puppy cat kitten bird horse monkey bear rabbit fox lion tiger elephant squirrel panda deer wolf eagle
    dolphin robot mouse duck owl frog cow goat pig penguin""")
# Nouns that take no "a".
UNCOUNTED = word_set("""
    rain snow fog mist smoke steam water lightning sand dust grass ice milk coffee tea food fruit bread butter
    traffic sunlight moonlight darkness lava foliage greenery paint ink soup hail frost confetti money dough hair""")
UNIQUE = word_set("sun moon sky ground floor sea ocean horizon earth air camera tide picture screen background")
PLACES = word_set("""
    beach forest woods jungle desert field meadow park garden yard backyard street city town village kitchen room
    office studio cafe restaurant court stadium stage lake river ocean sea mountain valley space farm countryside
    road path highway alley market library classroom gym sunset sunrise dawn dusk night twilight noon winter summer
    autumn""")
CLOTHES = word_set("""
    hat cap helmet hood coat jacket shirt sweater hoodie dress scarf glove shoe boot sock mask glass glasses
    sunglass sunglasses goggle headphone crown cloak apron backpack""")
LAMPS = word_set("light lamp bulb lightbulb candle screen lantern torch match sign flashlight flame")
# What moves in most scenes without being their story.
AMBIENT = PLACES | word_set("""
    light sunlight moonlight sun sky cloud ray glow shadow reflection mist fog haze steam smoke dust particle spark
    ember snow snowflake rain water wave wind leaf grass background hair""")
# What opens on a container: something put "in" after "the oven door" is in the oven.
OPENINGS = word_set("door lid flap")

TRAVEL_VERBS = word_set("""
    walk run fly drive ride swim hop dart dash sail speed roll gallop trot crawl scurry scamper float drift move go
    wander rush race sprint stroll slither flutter soar zoom step jump leap waddle glide slide skate cycle pedal
    march hurry sneak slip bounce fall drop climb dive travel head come storm scuttle swoop creep""")
INTRANSITIVE_VERBS = TRAVEL_VERBS | word_set("""
    appear disappear vanish emerge arrive leave enter return sleep sit stand lie wake rise land stop turn become
    change grow melt explode burst bloom glow shine flash dance smile laugh cry look wait rest stay remain sink spin""")
# What is done to a thing in a moment, as opposed to how it is left: "poured", but not "parked".
HANDLING_VERBS = word_set("""
    pour drop dip pick lift take hold catch grab drag pull push throw toss kick dribble place slice chop stir chase""")
