# How people word questions. {a|b} is a choice, and <name> is a choice from the list of that name.

concepts:
  ct: [ct, ct, ct scan, cat scan, computed tomography, computerized tomography, computed tomogram]
  mr: [mr, mri, mri, mr scan, mri scan, magnetic resonance, magnetic resonance imaging]
  x-ray: [x-ray, x-ray, radiograph, plain film, plain radiograph, radiography, xr, plain x-ray, radiographic, cr, dx,
          "{plain|conventional|projection} {radiograph|radiography}"]
  mammography: [mammogram, mammography, mammograph, mammo, mammographic, mg]
  ultrasound: [ultrasound, ultrasound, us, sonogram, sonography, ultrasonography, echo, sonographic, sono, usg]
  angiography: [angiogram, angiography, dsa, catheter angiogram, angiographic, angio]
  nuclear: [nuclear medicine, nuclear, scintigraphy, scintigram, nm, radionuclide]
  cta: [cta, ct angiogram, ct angiography]
  mra: [mra, mr angiogram, mr angiography]
  pet: [pet, pet scan, positron emission tomography]
  doppler: [doppler, doppler ultrasound]
  axial: [axial, axial, axially, transverse, transaxial, transversal, horizontal, ax, axials, tra]
  coronal: [coronal, coronal, coronally, cor, coronals]
  sagittal: [sagittal, sagittal, saggital, sagital, sagittally, sag, sagittals]
  frontal: [frontal]
  lateral: [lateral, side]
  oblique: [oblique]
  ap: [ap, anteroposterior, anterior posterior]
  pa: [pa, posteroanterior, posterior anterior]
  head: [head, head, cranial, skull]
  neck: [neck]
  chest: [chest, chest, thorax, thoracic]
  breast: [breast, breasts]
  abdomen: [abdomen, abdomen, abdominal, belly, abd, abdo]
  pelvis: [pelvis, pelvic, pelvic cavity]
  spine: [spine, spine, spinal, vertebral column, backbone]
  extremity: [extremity, extremities, limb, limbs]
  t1: [t1, t1 weighted]
  t2: [t2, t2 weighted]
  flair: [flair, flair, t2 flair, flair weighted, fluid attenuated inversion recovery]
  diffusion: [diffusion, diffusion weighted, dwi]
  contrast: [contrast, contrast, iv contrast, intravenous contrast, contrast enhanced, enhanced, post contrast,
             postcontrast, contrasted, post gad, gadolinium enhanced]
  noncontrast: [noncontrast, noncontrast, unenhanced, nonenhanced, pre contrast, precontrast, native, uncontrasted,
                "{non con|noncon}", contrast free]
  gi contrast: [gi contrast, oral contrast, enteric contrast]
  brain: [brain]
  lung: [lung, lungs, pulmonary]
  heart: [heart, heart, cardiac]
  liver: [liver, liver, hepatic]
  spleen: [spleen, spleen, splenic]
  kidney: [kidney, kidneys, renal]

abbreviations: {cxr: [chest, x-ray], cect: [contrast, ct], ncct: [noncontrast, ct], nect: [noncontrast, ct],
                chest film: [chest, x-ray], axr: [abdomen, x-ray], cth: [head, ct]}

lists:
  image: [image, image, image, scan, scan, study, picture, series, slice, exam, examination, film, frame, acquisition]
  scan: [<image>, <image>, <image>, ct, ct scan, mri, mr image, ct image]
  any: [<image>, <image>, <image>, <image>, <scan>, x-ray, ultrasound, radiograph]
  this: [this <image>, this <image>, the <image>, this, this, it, "the {above|given|current|displayed} <image>",
         "{these|the} {images|slices|scans|pictures|frames|cuts|sections}", "{this one|this|these|this case|this dataset}"]
  filed: [labeled, labelled, filed, tagged, classed, classified, categorized, categorised, marked, coded, flagged, sorted,
          indexed, listed, routed, recorded, described, considered, called, treated, counted]
  file: [label, file, tag, class, classify, categorize, mark, code, flag, sort, index, route, describe, treat, call, count]
  may: [should, should, can, could, would, shall, may, do, must]
  is: [is, is, is, was, was, are, were]
  does: [does, does, do, did]
  this_any: [<this>, <this>, "{this|the} <any>"]
  this_scan: [<this>, <this>, "{this|the} <scan>"]
  taken: [taken, acquired, obtained, captured, performed, done, made, produced, recorded, generated, created, imaged,
          "{scanned|run|shot|collected|reconstructed|reformatted}"]
  shown: [shown, seen, visible, depicted, displayed, pictured, demonstrated, present, imaged, visualized, visualised,
          included, covered, represented, captured, illustrated, presented, in view]
  show: [show, show, depict, contain, include, display, demonstrate, cover, capture, represent, feature, reveal]
  shows: [shows, depicts, contains, includes, covers]
  used: [used, used, employed, applied, utilized, chosen]
  given: [given, given, administered, used, injected, present, applied, on board]
  agent: [contrast, contrast, iv contrast, intravenous contrast, "{|iv|intravenous|a} contrast {agent|medium|material|media|dye}", dye]
  what: [what, what, which]
  type: [type of, kind of, sort of, form of]
  tell: [name, identify, state, give, specify, describe, determine, tell me, report, classify, indicate]
  here: ["", "", here, in <this>, on <this>, for <this>]
  give: [use, give, inject, administer]
  is_this: [is <this>, <is> <this>, <is> <this>, is this, "{confirm|check|verify} {if|whether|that} <this> {is|was|are}",
            "{does|would|should|do} <this> {count as|qualify as|be classed as|be labelled|be called|correspond to}",
            "{are we|am i} {looking at|seeing|viewing}",
            "{does|do} <this> {look like|appear to be|seem to be|represent}", "{could|can|would|might} <this> be",
            "{can|could} you {tell|confirm|check|say} {|me} {if|whether|that} <this> is", "do you think <this> is",
            "would you {call|consider} <this>", "is it true that <this> is", "do we have", "<this> is",
            "<may> <this> be <filed> {as|as|under|}", "<may> {i|we|you} <file> <this> {as|as|under|}",
            "{does|should|would} <this> {belong|go|fall} {to|in|under|with|into} {the|}", "<is> <this> {one|part} of {the|}",
            "{determine|check|say|state|tell me|indicate|decide|verify} {if|whether} <this> {is|was|are}",
            "{true or false|yes or no} {<this> is|is <this>}", "is what {i am|i m|we are|we re} {seeing|looking at}",
            "{is it|would it be} {correct|right|fair|safe} to {say <this> is|<file> <this> as}", "{looks like|it}"]
  a: [a, an, ""]
  modality: [modality, modality, imaging modality, imaging technique, imaging method, image modality, imaging technology,
             "{scan|image|study|exam|imaging} type", "<type> {scanner|machine|device|equipment|imaging}",
             "{acquisition|dicom|study|series|exam|scan} modality", "{scanner|machine|device}"]
  plane: [plane, plane, orientation, "{imaging|image|anatomical|anatomic|slice|acquisition} {plane|orientation}",
          projection, plane of section, direction, view,
          "{viewing|cross sectional|sectional|section|series|cut|reconstruction|image} {plane|orientation}"]
  cut: [plane, plane, view, section, orientation, slice, image, cut, projection, scan, reformat, reconstruction]
  region: [body region, body part, region of the body, area of the body, body area, anatomy, region, portion of the body,
           "{anatomical|anatomic} {region|area|site|location|part}", part of the anatomy, section of the body,
           "{part|area} of the patient", "{body|anatomical|anatomic|imaged} {site|coverage|section|location}"]
  weighting: [weighting, weighting, "{mr|mri} {weighting|sequence}", sequence, pulse sequence, contrast weighting,
              "<type> {weighting|sequence|mri|mr sequence}", "{sequence|weighting} type", "<type> weighted <image>",
              "{image|sequence|scan|series} weighting"]
  polite: ["please", "can you tell me", "could you tell me", "tell me", "do you know", "i want to know",
           "i would like to know", "question", "in your opinion", "i wonder", "so", "quick {check|question}",
           "{just|} to {confirm|be sure|check}", "{i|we} need {|to know}", "let me know", "can you", "any idea", "ok"]
  ask_end: ["", "", "", "", "", "", "", "", "", "", "", "", or not, yes or no, please, here, correct,
            "", "", "", "", "", "", "", "", "{right|is it|yes no|y n|true or false|at all|then|is not it}"]

# The slots <x> and <y> take concepts. <all> takes several, such as "axial contrast chest ct".
topics:
  modality:
    - <what> <modality> is <this>
    - <what> <modality> {is|was} <used> {<here>|to {take|acquire|produce|make|obtain|create} <this>}
    - what is the <modality> {<here>|of <this>}
    - "{<tell> the|} <modality> {||<used>|of <this>}"
    - <what> <type> {scan|study|exam|examination|medical image|imaging study|picture} {is this|is it|<this> is|was <taken>|are we looking at}
    - <what> <modality> {produced|made|took|acquired|generated|created} <this>
    - "{with|by|on|using} <what> <modality> was <this> <taken>"
    - <what> <modality> {does <this> {come from|belong to|use}|<this> is|are we looking at|do we have <here>}
    - <what> <modality> {did they {use|run|do}|did the patient {have|get|undergo}|generated <this>|} <here>
    - "{<this> {is|was|came from|was <taken> {with|on}} <what>|<image>} <modality>"
    - "{<tell>|list|label|indicate} {the|which|what} {<modality>|type of imaging} {<used>|} <here>"
    - <what> <modality> {<may> <this> be <filed>|<may> {i|we} <file> <this>} {as|under}
  plane:
    - <what> <plane> is <this> {|in}
    - in <what> {orientation|anatomical plane|direction|projection|imaging plane} {is|was} <this_any> {<taken>|<shown>|sliced|cut|}
    - <what> {orientation|projection|view|anatomical plane|slice orientation} {is|was} {<used>|<shown>} <here>
    - what is the {orientation|projection|view|anatomical plane|slice orientation|acquisition plane} {<here>|of <this_any>}
    - "{<tell> the|} <plane> {||<used>|of <this_any>}"
    - how {is|was|are} <this> {oriented|sliced|cut|orientated}
    - <what> <plane> {are we {in|looking at}|<this> is in|does <this> {use|show|lie in}}
    - "{along|from} <what> <plane> was <this> <taken>"
    - <what> <plane> <is> <this_any> {<taken>|<shown>|sliced|cut|viewed} {in|along|}
    - "{in|along} <what> <plane> <is> {<this>|the patient|the anatomy} {<taken>|<shown>|sliced|sectioned}"
    - <what> <plane> {<may> <this> be <filed>|<may> {i|we} <file> <this>} {as|under}
    - "{<this> {is|are|was <taken>} in <what>|<image>|<tell> the} <plane> {||<here>}"
    - <what> <plane> {did they {use|scan in}|do we have|am i {looking at|viewing}} <here>
  scan plane:
    - what is the {scanning|scan} plane {|of <this>}
    - in <what> plane {is|was} <this> scanned
  region:
    - <what> <region> {is|was} {<shown>|scanned|examined|being {scanned|examined|shown}} <here>
    - <what> <region> {is <this_any> {|of|from}|does <this_any> <show>|<this> <shows>|are we looking at|do you see <here>|appears <here>|can be seen <here>}
    - what is the <region> {<here>|of <this_any>|<shown>|examined}
    - "{<tell> the|} <region> {||<shown>|examined|of <this_any>}"
    - where {in|on} the body {is|was} <this> {|<taken>|from|located}
    - <what> part of the body {is <this> {|of|from}|{is|was} {shown|scanned|examined|visible|depicted|covered} <here>}
    - <what> <region> {<is>|has been|is being|got} {scanned|imaged|examined|studied|covered|x-rayed|radiographed} <here>
    - <what> <region> {did they {scan|image|examine}|<does> <this> {cover|include|come from}|am i {looking at|seeing}}
    - "{<this> {is of|covers|shows} <what> <region>|<region> {scanned|imaged|covered|examined} <here>}"
    - <what> <region> {<may> <this> be <filed>|<may> {i|we} <file> <this>} {as|under}
  weighting:
    - <what> <weighting> {is <this>|{is|was} {<used>|<shown>} <here>|does <this> {have|use|show}|<this> has|are we looking at}
    - what is the <weighting> {<here>|of {<this>|this mri}}
    - "{<tell> the|} <weighting> {||<used>|of <this>}"
    - how {is|was} {<this>|this mri|the mr image} weighted
    - with <what> <weighting> was <this> <taken>
    - <what> <weighting> {<is> <this> <taken> with|did they {use|run}|was run|do we have|am i looking at} <here>
    - "{<this> {is|has|uses} <what> <weighting>|<weighting> <here>}"
    - <what> <weighting> {<may> <this> be <filed>|<may> {i|we} <file> <this>} {as|under}
  contrast route:
    - <what> {type|types|kind|route} of contrast {was <given>|did the patient {have|receive|get}}
    - how was the contrast {given|administered}

# These published wordings are also the plainest ways to ask, so they get the plainest answers.
fixed:
  plane: [what plane is this, what is the plane, what plane of the abdomen is this image]
  contrast route: [what form of contrast did the patient receive, what types of contrast did this patient have,
                   what types of contrast does this patient have]
  modality: [what modality is this, what is the modality]

yes_no:
  # The shortest forms give the fewest hints, and would be lost among the others.
  plain: ["is this <x>", "is {this|it} <a> <x> {||image}", "is <this> <a> <x>", "<x>"]
  several:
    - <is_this> <a> <all> {||<image>}
    - <is_this> <a> <all> {||<image>|category|group}
    - "{<all> {|<image>}|{did the patient have|did they do|do we have} <a> <all>|<is> <a> <all> <taken> <here>}"
  modality: &modality
    - <is_this> <a> <x> {||<image>}
    - "{was|is} <this> <taken> {with|by|using|via|on} <a> <x> {|||scanner|machine}"
    - "{is|was} the <modality> {|<used>|of <this>} <a> <x>"
    - "{was|is} <x> <used> {<here>|to {take|acquire|produce|make|obtain|create} <this>}"
    - did <a> <x> {scanner|machine|unit|system} {produce|make|take|acquire|generate} <this>
    - <is_this> <a> <x> {view|images|category|modality|data}
    - "{does|did} <this> come from <a> <x> {|scanner|machine|<image>}"
    - "{is <this> from <a>|} <x> {|<image>}"
    - "{<is> <this> <taken>|was the patient {scanned|imaged|examined}} {with|by|on|using} {a|an|the|} <x> {||scanner|unit}"
    - "{did {they {use|do|perform}|the patient {have|get|undergo}} <a> <x>|<is> <a> <x> {performed|done}} <here>"
    - "{is <x> the <modality> <here>|<modality> {is|} <x>|<is> <this> <x> {images|data|slices}}"
  subtype: *modality
  plane: &plane
    - <is_this> <a> <x> {|<cut>|<cut>}
    - "{is|was} <this_any> {|<taken>|<shown>|sliced|oriented} {in|along} {the|a} <x> {plane|plane|orientation|view|direction|projection}"
    - is the <plane> {|of <this>} <x>
    - does <this> <show> <a> <x> {plane|view|section|projection}
    - <x> {|<cut>}
    - "{<is> <this>|was the patient} {<taken>|scanned|sliced|cut|oriented} <x>"
    - "{<is> <this>|do we have} <x> {slices|images|cuts|sections|views|reformats|reconstructions}"
    - "{<does> <this> {lie|run} in the <x> plane|is <x> the <plane> <here>|<plane> <x>}"
    - "<is> {the anatomy|the patient|<this>} {<shown>|sectioned|viewed|<taken>} in {the|} <x> {|<cut>}"
  projection: *plane
  # Regions and organs.
  place:
    - "{does|do} <this_any> <show> {the|the|the|an|a|any|any of the|part of the|} <x> {||||region|area}"
    - "{is|are|was} {the|the|the|a|any part of the|either|} <x> {||||region|area} {<shown>|<shown>|in the field of view} <here>"
    - "{can|do} {you|we|i|one} {see|see|identify|find|spot|make out} {the|the|a|any} <x> <here>"
    - "{does|do} the <x> {appear|show up} {||anywhere} <here>"
    - can the <x> be {seen|identified|found|visualized} {||anywhere} <here>
    - is the <x> {||anywhere} {in|on|within|part of|inside} {<this>|the {fov|field of view|scan range|coverage}}
    - "{has|have} the <x> been {scanned|imaged|covered|included|examined} <here>"
    - "{|any} <x> {||tissue|parenchyma|anatomy|coverage} {<shown>|in {the|} fov|} <here>"
    - is {|any} <x> {tissue|parenchyma|anatomy} <shown> <here>
    - "{tell me|check|confirm|determine|indicate|state} {if|whether} {the <x> {is|are} <shown> <here>|<this> <shows> the <x>}"
    - <does> {<this>|the coverage|the field of view|the fov|the scan range} {cover|include|extend to|reach|go through} the <x>
  region:
    - <is_this> <a> <x> <image>
    - <is_this> <a> <image> of {the|an|a} <x>
    - "{is|was} the <x> {scanned|examined} <here>"
    - is the <region> {|<shown>} {the|} <x>
    - is <this> {of|from|through|} the <x>
    - did they {scan|image|cover|include} the <x> <here>
  organ:
    - "{is|are} there {a|any|} <x> {<here>|<shown>}"
  weighting:
    - <is_this> <a> <x> {||<image>|sequence}
    - "{is|was} the <weighting> <x>"
    - "{was|is} <a> <x> {sequence|weighting|protocol} <used> <here>"
    - "{was|is} {<this>|this mri} <taken> {with|using} <a> <x> {|sequence|weighting|protocol}"
    - <x> {|<image>|sequence}
    - <is> {this|the} {mr|mri|mr image|sequence} {|a|weighted for} <x>
    - <weighting> {|is} <x>
    - "{<does> <this> {have|use} <x> weighting|is <x> the <weighting> <here>|did they {run|use} a <x> sequence <here>}"
  contrast:
    - <is_this> <a> <x> {|<image>|<image>}

sentences:
  contrast:
    - "{was|is} {|any} {<agent>|<agent>|gadolinium|gad} <given> {||intravenously|iv} {<here>|to the patient}"
    - "{was|is} <this> {|<taken>} {with|after|using|following} {<agent>|<agent>|gadolinium|contrast {injection|administration}}"
    - "{did|has} {the|this} patient {receive|get|have|received|had|been given} <agent>"
    - was the patient {given|injected with} <agent>
    - "{is there|does <this_scan> {have|use|show|contain}|do you see|did they <give>} <agent> {|||enhancement} <here>"
    - "{has|had} <agent> been <given>"
    - "{with|} <agent> {|<given>}"
    - <is_this> {with|post} <agent>
    - is <this> enhanced {with|by} <agent>
    - "{any <agent> {|<given>} <here>|<is> <this> <taken> {with|after|post} <agent>|did <this> {use|involve} <agent>}"
  noncontrast:
    - "<is> <this> {|<taken>} {without|without|before|with no|free of|without any} <agent>"
    - "{was no <agent> <given>|is <agent> absent <here>|does <this> lack <agent>|was <agent> {omitted|withheld}}"
    - "{without|no} <agent>"
    - <is_this> {without|no} <agent>
    - <is> <this> <taken> {without|before|prior to} {giving|administering|injecting|using|} <agent> {||administration|injection}
  gi contrast:
    - "{was|is} {|any} {gi|oral|enteric} contrast <given> {<here>|to the patient}"
    - "{did the patient {receive|drink|get|have}|is there} {gi|oral|enteric} contrast"

# With or without contrast, said of a modality <x>.
with_contrast:
  contrast:
    - "{was|is} {this|the} <x> {|<taken>} {with|after} <agent>"
    - <is_this> <a> <x> with <agent>
    - is {this|the} <x> {contrast enhanced|enhanced}
  noncontrast:
    - "{was|is} {this|the} <x> {|<taken>} {without|before|with no} <agent>"
    - <is_this> <a> <x> without <agent>
    - is {this|the} <x> {noncontrast|unenhanced}

# A modality <x> and a place <y>, in that order.
of_place:
  - <is_this> <a> <x> {|<image>} {of|of|through|showing|covering|including} the <y>
  - is the modality <x> and the <region> {the|} <y>
  - <does> <this> <show> the <y> {on|by|with} <x>

either_or:
  any:
    - <is_this> <a> <choices> {||<image>}
    - is <this> <choices>
    - <choices>
    - <choices> {which {|one} is {it|this}|<here>|<image>|<attribute>}
    - "{<attribute>|<tell> whether <this> is|would you say|do you think} <choices>"
    - "{which|what} is {it|this} <choices>"
    - "{was|is} <this> <taken> {with|in|as|using} <choices>"
    - does <this> <show> {the|a|} <choices>
    - "{<what> <attribute> {is <this>|was <used>}|is the <attribute>} <choices>"
    - "{choose|pick|decide|select|<file> <this> as} <choices> <here>"
    - "{<choices>|{between|of|} <listed>} {which {|one} {|is {it|this}}|<what> <attribute> is {<this>|<shown>}}"
    - "{choose|pick|decide|distinguish} between <listed> <here>"
  # What may come before the last choice.
  again: ["", "", "", "", "", "", "", "", "{is it|is this|are they|was it|rather|from|in|with|on|as|one of the}"]
  contrast:
    - "{was|is} <this_scan> {|<taken>} {with or without|without or with} <agent>"
    - with or without <agent>
    - "{is <this_scan>|} {pre or post|post or pre} contrast"

# <word> is a word that no other wording uses, or the name of a disease. These teach the model that one strange word
# turns a question it could answer into one that it can only guess at.
findings:
  - "{is|are} there {a|an|any|evidence of|signs of|} <word> <here>"
  - does {<this>|the patient} {<show>|have} {a|an|the|any|} <word>
  - "{is|are} {the|a|} <word> <shown> <here>"
  - "{can|do} you see {a|the|any} <word> <here>"
  - <is_this> <a> <word> {||<image>}
  - "{is|are|does} the <concept> {|look|appear} <word>"
  - "{is there|does <this> <show>|is this} {a|any|} {<concept> <word>|<word> <concept>|<word> {in|of|on} the <concept>}"
  - "{was|is} {<word>|<concept> <word>|<word> <concept>} {<given>|<used>}"
  - "{is|was} <this> <taken> {with|without|in|after|during} {|the} <word>"
  - "{is <this>|} <a> {<concept> or <a> <word>|<word> or <a> <concept>}"
  - "{what|which|where|how big} is the {<word>|<concept> <word>|<word> of the <concept>} <here>"
  - <what> <word> {is|was} {<shown>|<used>} <here>
  - <what> <plane> is the <word> in
  - in <what> <region> is the <word>
  - "{has the <word> been {imaged|included|<given>}|did they <give> <word>|any {<word>|<concept> <word>}} <here>"
  - "{did the patient {have|get|undergo} <a> <word>|was the patient scanned {|with} <word>|<word> <shown> <here>}"
  - "{is|does} the <organ> {|look|appear} {normal|abnormal|enlarged|healthy|diseased|small|large|damaged}"
  - "{is there|does <this> <show>} {a|any|} <concept> {mass|lesion|tumor|cancer|fracture|injury|disease|extravasation|leak|artifact}"
  - is <this> {normal|abnormal|healthy|urgent|malignant|benign}
  - is {this|the} <concept> {normal|abnormal}
  - "{is the|does <this> <show> the} {left|right} <organ> {|<shown>}"
  - does <this> <show> the {whole|entire|complete} <organ>

unsupported:
  - <word> {|<word>} {|<word>} {|<word>}
  - how {old|tall|heavy} is {the|this} {patient|person|man|woman|child}
  - what is the {patient|patient's|} {age|name|sex|gender|weight|height|prognosis|address|birthday|race|history}
  - is {the|this} {patient|person} {|a} {male|female|man|woman|child|pregnant|alive|old|young|smoker|allergic to contrast}
  - "{when|why|by whom} was <this_any> {<taken>|ordered|requested}"
  - "{who|which hospital|which doctor|which manufacturer|which vendor} {took|made|ordered|read|is in} <this>"
  - what {time|day|date|year} {is it|was <this> <taken>}
  - what is the {weather|slice thickness|dose|radiation dose|field strength|resolution|capital of <word>} {|today}
  - "{should|will|must} {the patient|we|i} {have|get|need|order|give|repeat} {a|an|} {<concept>|<word>|surgery}"
  - "{is|was} <a> <concept> {needed|indicated|recommended|safe|better|necessary|required}"
  - "{how <is> the patient {positioned|lying|placed}|<is> the patient {supine|upright|standing|lying}} <here>"
  - how much {contrast|radiation|dye} was <given>
  - "{hello|hi|thanks|help|test|how are you|who are you|tell me a joke|write a report}"
  # A negative question has no agreed yes or no, and these ask two things at once.
  - "{is <this> not|is not <this>|does <this> not <show>|is <this> anything but|is <this> other than} <a> <concept>"
  - is the <organ> {not <shown>|absent|missing}
  - "{was <agent> not <given>|<what> <modality> is <this> not}"
  - does <this> <show> {both|} the <place> and {the|} <place>
  - what {is|does} <a> <concept> {mean|stand for|used for}
